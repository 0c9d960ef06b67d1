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
};
