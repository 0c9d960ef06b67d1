// Vector registers that are in use. Most programs leave the upper halves zero, which hides their
// loss.
#include "core/xstate.h"
#include "fuzz/mutations/mutation.h"

static void apply(const struct uwf_subject *subject)
{
	uint64_t word = uwf_subject_below(subject, (uint64_t)UWF_XSTATE_VECTOR_COUNT *
							   UWF_VECTOR_WORD_COUNT);
	uwf_edits_put(subject->edits,
		      uwf_edit_other(UWF_EDIT_VECTOR, word, uwf_random_next(subject->random) | 1,
				     UWF_CLASS_VECTORS));
}

const struct uwf_mutation uwf_mutation_vectors = {1, apply};
