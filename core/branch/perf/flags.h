/** The flags column of `perf script`, such as "call", "tr end  syscall", "jcc (x)" or "bcs". */
#pragma once

#include "core/branch/branch.h"
#include "core/branch/perf/scan.h"

/** Sets the kind and flags of @record, and moves @scan to the next column. */
bool uwf_perf_flags_parse(struct uwf_scan *scan, struct uwf_branch_record *record);

struct uwf_perf_flags_text {
	char text[64];
};

struct uwf_perf_flags_text uwf_perf_flags_format(const struct uwf_branch_record *record);
