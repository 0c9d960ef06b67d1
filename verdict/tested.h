/** How much a number of runs has tested, beyond their verdicts. */
#pragma once

#include "core/result.h"

/** `{0}` is no runs. It holds no pointers, so processes can share it. */
struct uwf_tested {
	/** Runs on snapshots, by what became of their walks. A branch trace has no walk. */
	uint64_t walk_counts[UWF_WALK_CHECK_COUNT];
	/** Runs that reported a frame, however they ended. */
	uint64_t with_frames_count;
	/** Candidates that no fresh process repeated. */
	uint64_t unconfirmed_count;
};

/**
 * Whether a first run with this verdict is expected to repeat. It has short limits on time and on
 * cycles, and a target that passes under the full ones has not failed to confirm.
 */
static inline bool uwf_verdict_is_candidate(enum uwf_verdict verdict)
{
	return uwf_verdict_is_failure(verdict) && verdict != UWF_VERDICT_HANG &&
	       verdict != UWF_VERDICT_LOOP;
}

/** Counts a run on @snapshot. @result is NULL if the run was lost. */
void uwf_tested_note(struct uwf_tested *tested, const struct uwf_snapshot *snapshot,
		     const struct uwf_result *result);
void uwf_tested_add(struct uwf_tested *sum, const struct uwf_tested *part);

static inline uint64_t uwf_tested_judged(const struct uwf_tested *tested)
{
	return tested->walk_counts[UWF_WALK_JUDGED];
}

uint64_t uwf_tested_unjudged(const struct uwf_tested *tested);

/** As in JSON. */
const char *uwf_walk_check_name(enum uwf_walk_check check);
