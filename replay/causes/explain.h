/** Establishes the cause of a failure. docs/reference/causes.md describes the method. */
#pragma once

#include "corpus/elf/sources.h"
#include "replay/targets.h"

struct uwf_experiment {
	struct uwf_sources *sources;
	/** Runs the target once more, on a variant of the case. */
	struct uwf_error *(*run)(void *context, struct uwf_case *kase,
				 struct uwf_result *result_out);
	void *context;
};

/** Sets `cause` and `cause_gap` in @result, which is a failure of @target on @kase. */
UWF_CHECKED struct uwf_error *uwf_cause_explain(const struct uwf_target_info *target,
						const struct uwf_case *kase,
						struct uwf_experiment experiment,
						struct uwf_result *result);
