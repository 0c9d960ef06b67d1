/**
 * Class B: a pc at every instruction of a prologue or an epilogue, with sp and the stack to match.
 * No edit can make such a state, but single-stepped snapshots are such states.
 */
#pragma once

#include "fuzz/mutations/mutation.h"

struct uwf_stepped_base {
	/** Alike for the snapshots of one function, and the size that its frame has reached. */
	uint64_t function_key, frame_size;
	size_t base_index;
};

/** `{0}` is empty. */
struct uwf_steps {
	struct uwf_stepped_base *items;
	size_t count;
	/** Runs of `items` with one function and frame size, and runs of those by function. */
	struct uwf_range *shapes, *functions;
	size_t shape_count, function_count;
};

void uwf_steps_deinit(struct uwf_steps *steps);

/** Takes note of @snapshot if it was single-stepped. */
void uwf_steps_add(struct uwf_steps *steps, const struct uwf_snapshot *snapshot, size_t base_index);
void uwf_steps_finish(struct uwf_steps *steps);

/**
 * The index of a stepped base: of @near's function if that is a stepped one, and otherwise of any.
 * Each size of the frame is as likely as the next, so a long body does not crowd out the few
 * instructions that move sp. @steps is not empty, and @near may be NULL.
 */
size_t uwf_steps_pick(const struct uwf_steps *steps, const struct uwf_snapshot *near,
		      struct uwf_random *random);

/** Gives @mutant those of @from's edits that still apply, where both were single-stepped. */
void uwf_steps_carry_edits(const struct uwf_mutant *mutant, const struct uwf_mutant *from);
