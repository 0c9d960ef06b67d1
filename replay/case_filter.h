/** Leaves out the cases that are not of a target's kind, and says how many those were. */
#pragma once

#include "replay/targets.h"

/** `{0}` has seen no case. */
struct uwf_case_filter {
	uint64_t taken_count, left_out_count;
	/** Of the last target that left one out. */
	uint32_t flags;
	char name[64];
};

/** Counts @kase, and says whether any of the targets reads it. */
bool uwf_case_filter_admits(struct uwf_case_filter *filter,
			    const struct uwf_target_info *const *targets, size_t count,
			    const struct uwf_case *kase);
/** Says what was left out, which is an error if that was everything. */
UWF_CHECKED struct uwf_error *uwf_case_filter_report(const struct uwf_case_filter *filter,
						     const struct uwf_observer *observer);
