// Vector registers that are in use. Most programs leave the upper halves zero, which hides their
// loss.
#include "core/arch/xstate.h"
#include "fuzz/mutations/mutation.h"

static void apply(const struct uwf_mutant *mutant)
{
	uint64_t word =
		uwf_mutant_below(mutant, (uint64_t)UWF_XSTATE_VECTOR_COUNT * UWF_VECTOR_WORD_COUNT);
	uwf_edits_put(mutant->edits,
		      uwf_edit_other(UWF_EDIT_VECTOR, word, uwf_random_next(mutant->random) | 1,
				     UWF_CLASS_VECTORS));
}

const struct uwf_mutation uwf_mutation_vectors = {1, apply};
