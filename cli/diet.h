/** Leaves out the cases that are not of a target's kind, and says how many those were. */
#pragma once

#include "cli/verb.h"
#include "replay/runner.h"

/** `{0}` has seen no case. */
struct uwf_diet {
	uint64_t taken_count, left_out_count;
	/** Of the last target that left one out. */
	uint32_t flags;
	char name[64];
};

/** Counts @kase, and says whether any of the targets reads it. */
bool uwf_diet_admits(struct uwf_diet *diet, const struct uwf_target_info *const *targets,
		     size_t count, const struct uwf_case *kase);

/** Says what was left out, which is an error if that was everything. */
UWF_CHECKED struct uwf_error *uwf_diet_report(const struct uwf_diet *diet);

/** uwf_cases_each() with modules, for the cases that the target reads, and then that report. */
UWF_CHECKED struct uwf_error *uwf_diet_each(struct uwf_cli *cli, const struct uwf_target_spec *spec,
					    uwf_case_visitor *visit, void *context);
