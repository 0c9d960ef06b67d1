// Class N: the signal comes again, at one of the instructions of its own handler.
#include "fuzz/mutations/mutation.h"

// System calls are passed at full speed, but each instruction costs a process switch.
enum { CALL_BITS = 6, USUAL_STEP_BITS = 11, STEP_BITS = 16, FAR_ONE_IN = 32 };

static uint64_t pick_count(const struct uwf_mutant *mutant, uint64_t bits)
{
	return uwf_mutant_below(mutant, UINT64_C(1) << uwf_mutant_below(mutant, bits + 1));
}

static void apply(const struct uwf_mutant *mutant)
{
	struct uwf_edits *edits = mutant->edits;
	for (size_t i = edits->count; i--;)
		if (edits->items[i].kind == UWF_EDIT_REENTER)
			uwf_edits_remove(edits, i);
	uint64_t call_count = pick_count(mutant, CALL_BITS);
	uint64_t step_count =
		pick_count(mutant, uwf_random_one_in(mutant->random, FAR_ONE_IN) ? STEP_BITS
										 : USUAL_STEP_BITS);
	uwf_edits_put(edits,
		      uwf_edit_other(UWF_EDIT_REENTER, call_count, step_count, UWF_CLASS_REENTRY));
}

const struct uwf_mutation uwf_mutation_reentry = {1, apply};
