/** The grammar of single lines of `perf script` text. Lines come trimmed and without NUL bytes. */
#pragma once

#include "core/branch/branch.h"
#include "core/branch/perf/scan.h"

enum uwf_perf_line_status {
	UWF_PERF_LINE_OK,
	/** It does not start a record, but may be a frame of one. */
	UWF_PERF_LINE_NO_HEADER,
	UWF_PERF_LINE_BAD_ERROR,
	UWF_PERF_LINE_BAD_EVENT,
	UWF_PERF_LINE_BAD_FLAGS,
	UWF_PERF_LINE_BAD_BRANCH,
};

/**
 * Parses the first line of a record into @record, which starts zeroed. A sample that was taken
 * without a call stack has its one location in `from`.
 */
enum uwf_perf_line_status uwf_perf_line_parse(struct uwf_scan line, struct uwf_names *names,
					      struct uwf_branch_record *record);

/** Parses `ADDRESS SYMBOL+0xOFFSET (DSO)`, where the offset and the DSO may be missing. */
bool uwf_perf_location_parse(struct uwf_scan text, struct uwf_names *names,
			     struct uwf_branch_location *location_out);
