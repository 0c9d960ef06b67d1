/** Names the code of live processes as perf does, from their files' own symbol tables. */
#pragma once

#include "base/id.h"
#include "core/branch/branch.h"

#include <sys/types.h>

/** `{0}` knows no process yet. */
struct uwf_namer {
	struct uwf_id_set processes;
	struct uwf_names names;
	/** Add 1 whenever mappings may have changed. */
	uint64_t epoch;
};

void uwf_namer_deinit(struct uwf_namer *namer);

/** @tid is a stopped thread of @pid. The names last as @namer does. */
struct uwf_branch_location uwf_namer_locate(struct uwf_namer *namer, pid_t pid, pid_t tid,
					    uint64_t addr);
