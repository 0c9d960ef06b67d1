/** What a campaign and its fuzzing worker share, in the control block. It outlives each worker. */
#pragma once

#include "fuzz/input.h"
#include "fuzz/mutations/mutator.h"
#include "replay/protocol.h"
#include "verdict/tested.h"

enum { UWF_TALLY_COUNT = 4096 };

/** How often failures that look alike have come up. */
struct uwf_tally {
	uint64_t key, count, next_judged;
	/** One of them has failed in a fresh process too, if perhaps with another verdict. */
	uint8_t is_confirmed;
};

struct uwf_shared_state {
	/** Set by the campaign. A limit of 0 is none. */
	uint64_t exec_limit;
	volatile uint32_t stop;
	/** Skip a base that the worker cannot map, instead of asking for another worker. */
	uint32_t skip_collisions;
	/** Set once a worker has died of a probe. */
	uint32_t no_probing;
	/** Whether corrupt edits may run. */
	uint32_t corrupt;
	/** As in fuzz/classes.h. */
	uint32_t off_classes;
	/** Whether the campaign has no other job on this machine. */
	uint32_t is_alone;
	/** Set once a target has overwritten this struct: save it before each run. */
	uint32_t saves_each_run;
	/** Whether the target gets breakpoints, and a struct uwf_shared_coverage follows this. */
	uint32_t has_breakpoints;

	uint32_t probing;
	/** Every base is run as it is before any is mutated. */
	uint64_t next_base;
	uint64_t execs, mutated_count, probe_count, frame_sum;
	uint64_t verdict_counts[UWF_VERDICT_COUNT];
	struct uwf_tested tested;

	/** What is running, or is to be judged, and how it came out. */
	uint32_t input_size, input_is_corrupt, input_role, verdict;
	uint8_t input[UWF_INPUT_MAX_SIZE];
	/** The campaign's answer: the verdict of fresh processes, and the role of its cause. */
	uint32_t confirmed_verdict, confirmed_role;
	struct uwf_tally tallies[UWF_TALLY_COUNT];

	/** Which corruption made the running input, plus 1. 0 if none did. */
	uint32_t blamed;
	/** The time that each has lost to slow failures, counted in ordinary runs. */
	uint64_t waste[UWF_CORRUPTION_COUNT];
};

static inline struct uwf_shared_state *uwf_shared_state_of(struct uwf_control *control)
{
	_Static_assert(sizeof(struct uwf_shared_state) <= sizeof(control->area), "it must fit");
	return (struct uwf_shared_state *)(void *)control->area;
}

/** The part that is saved: all that comes before the tallies. */
#define UWF_SHARED_STATE_SAVED_SIZE offsetof(struct uwf_shared_state, tallies)

/** Copies that part to the control block's file, past what is mapped, where no store can reach. */
void uwf_shared_state_save(const void *shared, int control_fd);

/** Puts the saved part back, and clears the rest. */
void uwf_shared_state_restore(struct uwf_shared_state *shared, int control_fd);

/** Charges the running input's verdict, or with @is_fatal its worker's death, to what made it. */
void uwf_shared_state_charge(struct uwf_shared_state *shared, enum uwf_verdict verdict,
			     bool is_fatal);

/**
 * Whether @corruption has time left. One that keeps hanging the target is rationed by the count of
 * runs, not by the clock, so that a campaign can be repeated.
 */
bool uwf_shared_state_affords(const struct uwf_shared_state *shared, size_t corruption);

/**
 * Counts a failure of the running input, and returns the tally of its kind. Corrupt inputs have
 * their own, and so has each leading role of edits, so that none hides another way to the failure.
 */
struct uwf_tally *uwf_shared_state_tally(struct uwf_shared_state *shared, uint64_t key);

/**
 * Whether the failure just counted should be judged. A quick run can mislead, so a kind whose
 * candidates were rejected gets further tries, at growing intervals.
 */
bool uwf_tally_take_turn(struct uwf_tally *tally);

/** Takes the campaign's answer. A kind whose verdict and role are confirmed needs no more. */
void uwf_tally_note_judgement(struct uwf_tally *tally, const struct uwf_shared_state *shared,
			      enum uwf_verdict quick);

/** Counts the run that @tally was just taken for as unconfirmed, if none of its kind has repeated.
 */
void uwf_shared_state_note_candidate(struct uwf_shared_state *shared, const struct uwf_tally *tally,
				     enum uwf_verdict verdict);
