// Class A: a pc or a return address that is not code.
#include "fuzz/mutations/mutation.h"

static uint64_t data_addr(const struct uwf_mutant *mutant)
{
	const struct uwf_mapping *mapping = uwf_pick_mapping(mutant, 0, UWF_MAP_EXEC);
	return mapping ? mapping->range.start + uwf_mutant_below(mutant, mapping->range.size) : 0;
}

static uint64_t bad_pc(const struct uwf_mutant *mutant, uint64_t good)
{
	switch (uwf_mutant_below(mutant, 10)) {
	case 0:
		return 0;
	case 1:
	case 2:
		return uwf_pick_small(mutant);
	case 3:
		return (uint32_t)good;
	case 4:
		return good ^ UINT64_C(1) << (24 + uwf_mutant_below(mutant, 40));
	case 5:
		return uwf_pick_edge(mutant);
	case 6:
		return data_addr(mutant);
	case 7:
		return uwf_pick_known_place(mutant, UWF_ROLE_STACK).value;
	case 8:
		return ~uwf_pick_small(mutant);
	default:
		return good - 8 + uwf_mutant_below(mutant, 17);
	}
}

static void apply(const struct uwf_mutant *mutant)
{
	struct uwf_edit place = uwf_pick_place(mutant, UWF_ROLE_CODE);
	uwf_mutant_set(mutant, place, bad_pc(mutant, place.value), UWF_CLASS_BAD_PC);
}

const struct uwf_mutation uwf_mutation_bad_pc = {3, apply};
