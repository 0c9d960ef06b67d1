/** The header and the compression that all stored files share: see docs/reference/formats.md. */
#pragma once

#include "base/id.h"
#include "core/record.h"

enum { UWF_FORMAT_VERSION = 1, UWF_HEADER_SIZE = 60 };

/** The most that a case or module file may take, before and after decompression. */
#define UWF_FILE_MAX_SIZE ((size_t)2 << 30)

struct uwf_file_kind {
	char magic[8];
	const char *noun;
	/** What to do about a damaged one. */
	const char *remedy;
};

extern const struct uwf_file_kind uwf_case_kind, uwf_module_kind, uwf_pack_kind;

struct uwf_header {
	/** How many bytes after the header the checksum covers. */
	uint64_t checked_size;
	struct uwf_id checksum;
};

/** Appends a header and the @checked bytes that it vouches for. */
void uwf_header_put(const struct uwf_file_kind *kind, const struct uwf_bytes *checked,
		    struct uwf_bytes *out);

UWF_CHECKED struct uwf_error *uwf_header_parse(const struct uwf_file_kind *kind,
					       struct uwf_reader *file,
					       struct uwf_header *header_out);

UWF_CHECKED struct uwf_error *uwf_header_check(const struct uwf_header *header,
					       struct uwf_reader checked);

/** Names the file in @err, with the kind's remedy unless there is a better one. Passes NULL on. */
UWF_CHECKED struct uwf_error *uwf_file_kind_blame(const struct uwf_file_kind *kind,
						  const char *path, struct uwf_error *err);

/** Appends a zstd frame that zstd itself passes over. */
void uwf_skippable_put(const struct uwf_bytes *content, struct uwf_bytes *out);

/** Appends one zstd frame, with its size and checksum. */
void uwf_compress(const struct uwf_bytes *content, struct uwf_bytes *out);

/** Replaces @content with what such a frame holds. */
UWF_CHECKED struct uwf_error *uwf_decompress(struct uwf_reader frame, size_t max_size,
					     struct uwf_bytes *content);

/** A file that is a header and one frame. Reading leaves naming the file to the caller. */
UWF_CHECKED struct uwf_error *uwf_container_write(const struct uwf_file_kind *kind,
						  const char *path,
						  const struct uwf_bytes *content);
UWF_CHECKED struct uwf_error *uwf_container_unpack(const struct uwf_file_kind *kind,
						   struct uwf_reader file,
						   struct uwf_bytes *content);
