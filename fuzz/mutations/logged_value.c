#include "fuzz/mutations/hints.h"
#include "fuzz/mutations/mutator.h"

enum { TURN_ONE_IN = 5, KEPT_EDITS_MAX = 2, FIELD_COUNT = 4 };

bool uwf_mutate_with_hint(const struct uwf_mutant *mutant, const struct uwf_hints *hints)
{
	uint64_t value;
	if (!uwf_hints_pick(hints, mutant->random, &value) ||
	    !uwf_random_one_in(mutant->random, TURN_ONE_IN))
		return false;
	// An earlier edit would mostly end the walk before it got to this one.
	mutant->edits->count =
		uwf_min(mutant->edits->count, uwf_mutant_below(mutant, KEPT_EDITS_MAX + 1));
	if (uwf_random_one_in(mutant->random, 2)) {
		uwf_mutant_set(mutant, uwf_pick_place(mutant, UWF_ROLE_CODE), value,
			       UWF_CLASS_BAD_PC);
		return true;
	}
	// A fault address is often that of a field, a few words past the pointer.
	if (uwf_random_one_in(mutant->random, 4))
		value -= UWF_WORD_SIZE * uwf_mutant_below(mutant, FIELD_COUNT);
	enum uwf_role role = uwf_random_one_in(mutant->random, 4) ? UWF_ROLE_OTHER : UWF_ROLE_STACK;
	uwf_mutant_set(mutant, uwf_pick_place(mutant, role), value, UWF_CLASS_JUNK_POINTER);
	return true;
}
