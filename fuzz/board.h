/** What a campaign and its fuzzing worker share, in the control block. It outlives each worker. */
#pragma once

#include "core/result.h"
#include "fuzz/input.h"

enum { UWF_TALLY_COUNT = 4096 };

/** How often failures that look alike have come up. */
struct uwf_tally {
	uint64_t key, count, next_judged;
};

struct uwf_board {
	/** Set by the campaign. A limit of 0 is none. */
	uint64_t exec_limit;
	volatile uint32_t stop;
	/** Skip a base that the worker cannot map, instead of asking for another worker. */
	uint32_t skip_collisions;
	/** Set once a worker has died of a probe. */
	uint32_t no_probing;

	uint32_t probing;
	/** Every base is run as it is before any is mutated. */
	uint64_t next_base;
	uint64_t execs, frame_sum;
	uint64_t verdict_counts[UWF_VERDICT_COUNT];

	/** What is running, or is to be judged, and how it came out. */
	uint32_t input_size, verdict;
	uint8_t input[UWF_INPUT_MAX_SIZE];
	/** The campaign's answer: this kind of failure needs no more judging. */
	uint32_t settled;
	struct uwf_tally tallies[UWF_TALLY_COUNT];
};

/**
 * Counts a failure. Returns its tally if it should be judged, or NULL. A quick run can mislead, so
 * a kind whose candidates were rejected gets further tries, at growing intervals.
 */
struct uwf_tally *uwf_board_tally(struct uwf_board *board, uint64_t key);

static inline void uwf_tally_settle(struct uwf_tally *tally)
{
	tally->next_judged = UINT64_MAX;
}
