/** What a perf.data file says about itself (tools/perf/Documentation/perf.data-file-format.txt). */
#pragma once

#include "base/error.h"
#include "base/id.h"
#include "base/range.h"
#include "base/reader.h"

#define UWF_PERF_MAGIC "PERFILE2"

/** The parts of a `struct perf_event_attr` that give an event's records their shape. */
struct uwf_perf_attr {
	uint64_t sample_type, read_format, branch_sample_type, regs_mask;
	bool sample_id_all;
};

struct uwf_perf_header {
	struct uwf_range data;
	/** It was written to a pipe, so all else that is in here arrives as records. */
	bool piped;
	/** perf was killed before it could give the size of `data`. */
	bool unfinished;
	/** The file ends before its records or its trailer do. */
	bool cut_off;
	struct uwf_perf_attr *attrs;
	size_t attr_count;
	/** As uname gives them. NULL if unknown. */
	char *machine, *release;
	struct uwf_id_set attrs_by_id, build_ids;
};

/** Needs uwf_perf_header_deinit() even after an error. */
UWF_CHECKED struct uwf_error *uwf_perf_header_init(struct uwf_perf_header *header, int fd,
						   uint64_t file_size);
void uwf_perf_header_deinit(struct uwf_perf_header *header);

/** Takes in a record that describes the file. Returns false if it is of another type. */
bool uwf_perf_header_take(struct uwf_perf_header *header, uint32_t type, uint16_t misc,
			  struct uwf_reader body);

/** The event that has @id, or else the first one. NULL if there is none. */
const struct uwf_perf_attr *uwf_perf_header_attr(const struct uwf_perf_header *header, uint64_t id);

/** In hex. Empty if the file lists none for @path. */
const char *uwf_perf_header_build_id(const struct uwf_perf_header *header, const char *path);
