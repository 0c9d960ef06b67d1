// Class C: junk in a frame pointer or a slot, as code that uses it for something else leaves.
#include "fuzz/mutations/mutation.h"

static uint64_t text(const struct uwf_mutant *mutant)
{
	uint64_t word = 0;
	for (size_t i = uwf_mutant_below(mutant, 5); i < UWF_WORD_SIZE; i++)
		word = word << 8 | (' ' + uwf_mutant_below(mutant, '~' - ' '));
	return word;
}

static uint64_t guard_addr(const struct uwf_mutant *mutant)
{
	const struct uwf_mapping *guard =
		uwf_pick_mapping(mutant, 0, UWF_MAP_READ | UWF_MAP_WRITE | UWF_MAP_EXEC);
	return guard ? guard->range.start + uwf_mutant_below(mutant, guard->range.size)
		     : uwf_pick_edge(mutant);
}

static uint64_t junk(const struct uwf_mutant *mutant, uint64_t good)
{
	const struct uwf_snapshot *snapshot = mutant->snapshot;
	switch (uwf_mutant_below(mutant, 10)) {
	case 0:
		return uwf_pick_small(mutant);
	case 1:
		return text(mutant);
	case 2:
		return guard_addr(mutant);
	case 3:
	case 4:
		return uwf_pick_edge(mutant);
	case 5:
		return ~uwf_pick_small(mutant);
	case 6:
		return snapshot->regs
			.value[uwf_mutant_below(mutant, snapshot->arch->dwarf_reg_count)];
	case 7:
		return good - 7 + uwf_mutant_below(mutant, 15);
	default:
		return good + UWF_WORD_SIZE * (uwf_mutant_below(mutant, 40) - 8);
	}
}

static void apply(const struct uwf_mutant *mutant)
{
	struct uwf_edit place = uwf_pick_place(
		mutant, uwf_random_one_in(mutant->random, 4) ? UWF_ROLE_OTHER : UWF_ROLE_STACK);
	uwf_mutant_set(mutant, place, junk(mutant, place.value), UWF_CLASS_JUNK_POINTER);
}

const struct uwf_mutation uwf_mutation_junk_pointer = {3, apply};
