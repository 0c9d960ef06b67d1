/** Verdicts for in-place cases that depend on nothing but the case. */
#pragma once

#include "replay/backend.h"
#include "replay/in_place/copies.h"

/** Set `copies.spec` and leave the rest zero. */
struct uwf_confirmer {
	struct uwf_copies copies;
	/** For replay/in_place/sites.h. */
	struct uwf_runner *unwinder;
};

void uwf_confirmer_deinit(struct uwf_confirmer *confirmer);

/** As uwf_runner_judge(), for one case that may be run. */
UWF_CHECKED struct uwf_error *uwf_confirmer_judge(struct uwf_confirmer *confirmer,
						  struct uwf_case *kase,
						  const struct uwf_handler_entry *entry,
						  enum uwf_rigor rigor,
						  struct uwf_result *result_out);
