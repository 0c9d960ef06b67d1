/** The functions listed in a perf map or jitdump file, which may still be growing. */
#pragma once

#include "base/bytes.h"
#include "base/range.h"
#include "base/reader.h"

enum { UWF_JIT_HEAD_SIZE = 32, UWF_JIT_NAME_MAX_SIZE = 1024 };

enum uwf_jit_format { UWF_JIT_DUMP, UWF_JIT_PERF_MAP, UWF_JIT_FORMAT_COUNT };

struct uwf_jit_function {
	struct uwf_range range;
	char *name;
	/** Its first bytes, which only a jitdump has. */
	uint8_t head[UWF_JIT_HEAD_SIZE], head_size;
};

/** Set `format` and leave the rest zero. */
struct uwf_jit_listing {
	enum uwf_jit_format format;
	/** In the order of the file. A later one replaces those that it overlaps. */
	struct uwf_jit_function *functions;
	size_t count;
	/** The process that a jitdump names. */
	uint32_t pid;
	/** Something malformed was passed over, or the limit on functions was reached. */
	bool is_damaged;

	/** How far the file has been read, and the bytes before that. */
	uint64_t read_size;
	uint8_t last_bytes[64];
};

/** Leaves it empty, and fit to be used again. */
void uwf_jit_listing_deinit(struct uwf_jit_listing *listing);

/** Reads the whole records that are new, or all of them if the file has been written anew. */
void uwf_jit_listing_update(struct uwf_jit_listing *listing, int fd, uint64_t file_size);
