#include "fuzz/mutations/mutation.h"

#include "core/view.h"

enum { NEAR_WORD_COUNT = 16, TRIES_MAX = 8 };

void uwf_mutant_put(const struct uwf_mutant *mutant, struct uwf_edit edit)
{
	if (!uwf_edit_can_happen(mutant->snapshot, &mutant->aim->facts, &edit))
		edit.class = UWF_CLASS_CORRUPT;
	uwf_edits_put(mutant->edits, edit);
}

void uwf_mutant_set(const struct uwf_mutant *mutant, struct uwf_edit place, uint64_t value,
		    uint8_t class)
{
	place.value = value;
	place.class = class;
	if (uwf_edit_is_valid(&place, mutant->snapshot->arch) &&
	    (place.kind == UWF_EDIT_REG || uwf_memory_find(&mutant->snapshot->memory, place.where)))
		uwf_mutant_put(mutant, place);
}

uint64_t uwf_mutant_reg(const struct uwf_mutant *mutant, unsigned reg)
{
	for (size_t i = mutant->edits->count; i--;)
		if (mutant->edits->items[i].kind == UWF_EDIT_REG &&
		    mutant->edits->items[i].where == reg)
			return mutant->edits->items[i].value;
	return mutant->snapshot->regs.value[reg];
}

struct uwf_edit uwf_pick_known_place(const struct uwf_mutant *mutant, enum uwf_role role)
{
	const struct uwf_places *places = &mutant->aim->places[role];
	if (!places->count)
		places = &mutant->aim->places[UWF_ROLE_STACK];
	// The first place is a register, through which every walk goes.
	return places->items[uwf_random_one_in(mutant->random, 4)
				     ? 0
				     : uwf_mutant_below(mutant, places->count)];
}

struct uwf_edit uwf_pick_place(const struct uwf_mutant *mutant, enum uwf_role role)
{
	struct uwf_edit place = uwf_pick_known_place(mutant, role);
	if (!uwf_random_one_in(mutant->random, mutant->edits->count ? 3 : 16))
		return place;
	uint64_t from = place.kind == UWF_EDIT_MEM
				? place.where - 2 * UWF_WORD_SIZE
				: uwf_mutant_reg(mutant, mutant->snapshot->arch->sp_reg);
	uint64_t addr = from + UWF_WORD_SIZE * uwf_mutant_below(mutant, NEAR_WORD_COUNT), value;
	return uwf_view_peek_word(mutant->snapshot, addr, &value)
		       ? uwf_edit_word(addr, value, place.class)
		       : place;
}

const struct uwf_mapping *uwf_pick_mapping(const struct uwf_mutant *mutant, uint32_t with,
					   uint32_t without)
{
	const struct uwf_layout *layout = mutant->snapshot->layout;
	size_t first = uwf_mutant_below(mutant, layout->mapping_count);
	for (size_t i = 0; i < layout->mapping_count; i++) {
		const struct uwf_mapping *mapping =
			&layout->mappings[(first + i) % layout->mapping_count];
		if ((mapping->flags & (with | without)) == with)
			return mapping;
	}
	return NULL;
}

uint64_t uwf_pick_edge(const struct uwf_mutant *mutant)
{
	uint64_t edge = 0;
	for (size_t i = 0; i < TRIES_MAX; i++) {
		const struct uwf_mapping *mapping = uwf_pick_mapping(mutant, UWF_MAP_READ, 0);
		if (!mapping)
			break;
		bool at_end = !uwf_random_one_in(mutant->random, 4);
		edge = at_end ? uwf_range_end(mapping->range) : mapping->range.start;
		if (!uwf_view_is_mapped(mutant->snapshot, at_end ? edge : edge - 1))
			break;
	}
	return edge - 16 + uwf_mutant_below(mutant, 25);
}

uint64_t uwf_pick_small(const struct uwf_mutant *mutant)
{
	return uwf_mutant_below(mutant, UINT64_C(2) << uwf_mutant_below(mutant, 24));
}
