// Class A: a pc or a return address that is not code.
#include "fuzz/mutations/mutation.h"

static uint64_t data_addr(const struct uwf_subject *subject)
{
	const struct uwf_mapping *mapping = uwf_pick_mapping(subject, 0, UWF_MAP_EXEC);
	return mapping ? mapping->range.start + uwf_subject_below(subject, mapping->range.size) : 0;
}

static uint64_t bad_pc(const struct uwf_subject *subject, uint64_t good)
{
	switch (uwf_subject_below(subject, 10)) {
	case 0:
		return 0;
	case 1:
	case 2:
		return uwf_pick_small(subject);
	case 3:
		return (uint32_t)good;
	case 4:
		return good ^ UINT64_C(1) << (24 + uwf_subject_below(subject, 40));
	case 5:
		return uwf_pick_edge(subject);
	case 6:
		return data_addr(subject);
	case 7:
		return uwf_pick_known_place(subject, UWF_ROLE_STACK).value;
	case 8:
		return ~uwf_pick_small(subject);
	default:
		return good - 8 + uwf_subject_below(subject, 17);
	}
}

static void apply(const struct uwf_subject *subject)
{
	struct uwf_edit place = uwf_pick_place(subject, UWF_ROLE_CODE);
	uwf_subject_set(subject, place, bad_pc(subject, place.value), UWF_CLASS_BAD_PC);
}

const struct uwf_mutation uwf_mutation_bad_pc = {3, apply};
