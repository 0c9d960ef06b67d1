/**
 * Failures whose cause is the function, stub or method that they happen in. A few cases of each
 * wait for the end of the sweep, since a runtime may name its code late.
 */
#pragma once

#include "capture/jit/jit.h"
#include "fuzz/sweep/causes.h"

enum { UWF_GROUP_CASES_MAX = 2 };

struct uwf_failure_group {
	struct uwf_id key;
	uint64_t instruction_count;
	struct uwf_case *cases[UWF_GROUP_CASES_MAX];
	/** Those, and those that are yet to be settled. */
	size_t promised_count;
};

/** Set the first two members of `jit`, and leave the rest zero. */
struct uwf_failure_groups {
	struct uwf_jit jit;
	struct uwf_id_set by_key;
	struct uwf_failure_group **items;
	size_t count, case_count;
};

void uwf_failure_groups_deinit(struct uwf_failure_groups *groups);

/**
 * The group of the failures of @kind at the pc of @snapshot, which gets the names and the bytes of
 * its generated code. @function is a key for the module's function there, or 0 in generated code.
 */
struct uwf_failure_group *uwf_failure_groups_get(struct uwf_failure_groups *groups,
						 struct uwf_snapshot *snapshot,
						 const struct uwf_process *process, pid_t pid,
						 uint64_t kind, uint64_t function);

/** Returns whether it has room for one more case, and keeps that room. */
bool uwf_failure_groups_reserve(struct uwf_failure_groups *groups, struct uwf_failure_group *group);
/** Takes @kase for that room. NULL gives the room back. */
void uwf_failure_groups_fill(struct uwf_failure_groups *groups, struct uwf_failure_group *group,
			     struct uwf_case *kase);

/** Names what can be named by now, and adds each case that still fails to @causes. */
UWF_CHECKED struct uwf_error *uwf_failure_groups_judge(struct uwf_failure_groups *groups,
						       struct uwf_runner *runner,
						       struct uwf_gathered_causes *causes,
						       struct uwf_sweep_stats *stats);
