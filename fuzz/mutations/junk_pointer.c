// Class C: junk in a frame pointer or a slot, as code that uses it for something else leaves.
#include "fuzz/mutations/mutation.h"

static uint64_t text(const struct uwf_subject *subject)
{
	uint64_t word = 0;
	for (size_t i = uwf_subject_below(subject, 5); i < UWF_WORD_SIZE; i++)
		word = word << 8 | (' ' + uwf_subject_below(subject, '~' - ' '));
	return word;
}

static uint64_t guard_addr(const struct uwf_subject *subject)
{
	const struct uwf_mapping *guard =
		uwf_pick_mapping(subject, 0, UWF_MAP_READ | UWF_MAP_WRITE | UWF_MAP_EXEC);
	return guard ? guard->range.start + uwf_subject_below(subject, guard->range.size)
		     : uwf_pick_edge(subject);
}

static uint64_t junk(const struct uwf_subject *subject, uint64_t good)
{
	const struct uwf_snapshot *snapshot = subject->snapshot;
	switch (uwf_subject_below(subject, 10)) {
	case 0:
		return uwf_pick_small(subject);
	case 1:
		return text(subject);
	case 2:
		return guard_addr(subject);
	case 3:
	case 4:
		return uwf_pick_edge(subject);
	case 5:
		return ~uwf_pick_small(subject);
	case 6:
		return snapshot->regs
			.value[uwf_subject_below(subject, snapshot->arch->dwarf_reg_count)];
	case 7:
		return good - 7 + uwf_subject_below(subject, 15);
	default:
		return good + UWF_WORD_SIZE * (uwf_subject_below(subject, 40) - 8);
	}
}

static void apply(const struct uwf_subject *subject)
{
	struct uwf_edit place = uwf_pick_place(
		subject, uwf_random_one_in(subject->random, 4) ? UWF_ROLE_OTHER : UWF_ROLE_STACK);
	uwf_subject_set(subject, place, junk(subject, place.value), UWF_CLASS_JUNK_POINTER);
}

const struct uwf_mutation uwf_mutation_junk_pointer = {3, apply};
