/** Reads the records of a perf.data file in order, and unpacks those of `perf record -z`. */
#pragma once

#include "base/bytes.h"
#include "base/range.h"
#include "base/reader.h"

#include <zstd.h>

struct uwf_perf_record {
	uint32_t type;
	uint16_t misc;
	struct uwf_reader body;
};

/** Bytes that are being cut into records. */
struct uwf_perf_buffer {
	struct uwf_bytes bytes;
	size_t used_size;
};

struct uwf_perf_records {
	int fd;
	/** The part of the file that is yet to be read. */
	struct uwf_range left;
	struct uwf_perf_buffer stored, unpacked;
	/** All the compressed records make up one stream. */
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer packed;
	bool zstd_has_more;
	/** Why they ended early. NULL at a clean end. */
	const char *damage;
};

/** Set `fd` and `left`, and leave the rest zero. */
void uwf_perf_records_deinit(struct uwf_perf_records *records);

/** The record is valid until the next call. Returns false at the end, or at damage. */
bool uwf_perf_records_next(struct uwf_perf_records *records, struct uwf_perf_record *record_out);
