#include "fuzz/mutations/mutation.h"

#include "core/view.h"

enum { NEAR_WORD_COUNT = 16, TRIES_MAX = 8 };

void uwf_subject_set(const struct uwf_subject *subject, struct uwf_edit place, uint64_t value,
		     uint8_t class)
{
	place.value = value;
	place.class = class;
	if (uwf_edit_is_valid(&place, subject->snapshot->arch) &&
	    (place.kind == UWF_EDIT_REG ||
	     uwf_memory_find(&subject->snapshot->memory, place.where)))
		uwf_edits_put(subject->edits, place);
}

uint64_t uwf_subject_reg(const struct uwf_subject *subject, unsigned reg)
{
	for (size_t i = subject->edits->count; i--;)
		if (subject->edits->items[i].kind == UWF_EDIT_REG &&
		    subject->edits->items[i].where == reg)
			return subject->edits->items[i].value;
	return subject->snapshot->regs.value[reg];
}

struct uwf_edit uwf_pick_known_place(const struct uwf_subject *subject, enum uwf_role role)
{
	const struct uwf_places *places = &subject->aim->places[role];
	if (!places->count)
		places = &subject->aim->places[UWF_ROLE_STACK];
	// The first place is a register, through which every walk goes.
	return places->items[uwf_random_one_in(subject->random, 4)
				     ? 0
				     : uwf_subject_below(subject, places->count)];
}

struct uwf_edit uwf_pick_place(const struct uwf_subject *subject, enum uwf_role role)
{
	struct uwf_edit place = uwf_pick_known_place(subject, role);
	if (!uwf_random_one_in(subject->random, subject->edits->count ? 3 : 16))
		return place;
	uint64_t from = place.kind == UWF_EDIT_MEM
				? place.where - 2 * UWF_WORD_SIZE
				: uwf_subject_reg(subject, subject->snapshot->arch->sp_reg);
	uint64_t addr = from + UWF_WORD_SIZE * uwf_subject_below(subject, NEAR_WORD_COUNT), value;
	return uwf_view_peek_word(subject->snapshot, addr, &value)
		       ? uwf_edit_word(addr, value, place.class)
		       : place;
}

const struct uwf_mapping *uwf_pick_mapping(const struct uwf_subject *subject, uint32_t with,
					   uint32_t without)
{
	const struct uwf_layout *layout = subject->snapshot->layout;
	size_t first = uwf_subject_below(subject, layout->mapping_count);
	for (size_t i = 0; i < layout->mapping_count; i++) {
		const struct uwf_mapping *mapping =
			&layout->mappings[(first + i) % layout->mapping_count];
		if ((mapping->flags & (with | without)) == with)
			return mapping;
	}
	return NULL;
}

uint64_t uwf_pick_edge(const struct uwf_subject *subject)
{
	uint64_t edge = 0;
	for (size_t i = 0; i < TRIES_MAX; i++) {
		const struct uwf_mapping *mapping = uwf_pick_mapping(subject, UWF_MAP_READ, 0);
		if (!mapping)
			break;
		bool at_end = !uwf_random_one_in(subject->random, 4);
		edge = at_end ? uwf_range_end(mapping->range) : mapping->range.start;
		if (!uwf_view_is_mapped(subject->snapshot, at_end ? edge : edge - 1))
			break;
	}
	return edge - 16 + uwf_subject_below(subject, 25);
}

uint64_t uwf_pick_small(const struct uwf_subject *subject)
{
	return uwf_subject_below(subject, UINT64_C(2) << uwf_subject_below(subject, 24));
}
