/** What has come of one target of a replay queue, from which to tell whether it was tested. */
#pragma once

#include "replay/idle.h"
#include "replay/queue.h"
#include "verdict/tested.h"

/** `{0}` is no runs. */
struct uwf_target_tally {
	struct uwf_tested tested;
	bool has_plain_cases, has_failed, has_finished;
	/** Plain cases that passed with no frames. */
	struct uwf_idle_sample sample;
	/** The target that passed them. Only its name, `native` and `flags` are set. */
	struct uwf_target_info target;
	struct uwf_target_spec spec;
};

void uwf_target_tally_deinit(struct uwf_target_tally *tally);

/** Counts the run of target @index. */
void uwf_target_tally_note(struct uwf_target_tally *tally, const struct uwf_replayed *replayed,
			   size_t index);

/** Neither edited nor a finding. A target may be right to skip any other case. */
static inline bool uwf_case_is_plain(const struct uwf_case *kase)
{
	return !kase->finding && !kase->edits.count;
}
