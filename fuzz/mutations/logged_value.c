#include "fuzz/mutations/logged_value.h"

enum { TURN_ONE_IN = 5, KEPT_EDITS_MAX = 2, FIELD_COUNT = 4 };

bool uwf_mutate_with_hint(const struct uwf_subject *subject, const struct uwf_hints *hints)
{
	uint64_t value;
	if (!uwf_hints_pick(hints, subject->random, &value) ||
	    !uwf_random_one_in(subject->random, TURN_ONE_IN))
		return false;
	// An earlier edit would mostly end the walk before it got to this one.
	subject->edits->count =
		uwf_min(subject->edits->count, uwf_subject_below(subject, KEPT_EDITS_MAX + 1));
	if (uwf_random_one_in(subject->random, 2)) {
		uwf_subject_set(subject, uwf_pick_place(subject, UWF_ROLE_CODE), value,
				UWF_CLASS_BAD_PC);
		return true;
	}
	// A fault address is often that of a field, a few words past the pointer.
	if (uwf_random_one_in(subject->random, 4))
		value -= UWF_WORD_SIZE * uwf_subject_below(subject, FIELD_COUNT);
	enum uwf_role role =
		uwf_random_one_in(subject->random, 4) ? UWF_ROLE_OTHER : UWF_ROLE_STACK;
	uwf_subject_set(subject, uwf_pick_place(subject, role), value, UWF_CLASS_JUNK_POINTER);
	return true;
}
