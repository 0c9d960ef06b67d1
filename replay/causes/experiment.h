/** What finding a cause may use, beyond the failing case. */
#pragma once

#include "core/case.h"
#include "corpus/elf/sources.h"

struct uwf_experiment {
	struct uwf_sources *sources;
	/** Runs the target once more, on a variant of the case. */
	struct uwf_error *(*run)(void *context, struct uwf_case *kase,
				 struct uwf_result *result_out);
	void *context;
	/** Whether one has shown that the target looks up rules at pc-1. NULL always tries anew. */
	bool *has_shown_before_pc;
};
