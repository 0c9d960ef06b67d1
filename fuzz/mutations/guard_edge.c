// Class W: a frame record of which one word can be read, and the other lies in a guard page. A
// walker that tests only one of the two goes on if it likes what it finds there.
#include "core/view.h"
#include "fuzz/mutations/mutation.h"

static bool is_edge(const struct uwf_snapshot *snapshot, uint64_t addr)
{
	return uwf_view_is_mapped(snapshot, addr - 1) != uwf_view_is_mapped(snapshot, addr);
}

/** Walkers reject a frame that is far away, so half the time it is one of those around sp. */
static uint64_t pick_edge(const struct uwf_mutant *mutant)
{
	const struct uwf_layout *layout = mutant->snapshot->layout;
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(layout, uwf_snapshot_sp(mutant->snapshot));
	if (!mapping || uwf_random_one_in(mutant->random, 2))
		mapping = uwf_pick_mapping(mutant, 0, UWF_MAP_ACCESS);
	else if (mapping + 1 < layout->mappings + layout->mapping_count &&
		 !(mapping[1].flags & UWF_MAP_ACCESS) && uwf_random_one_in(mutant->random, 2))
		mapping++;
	if (!mapping)
		return 0;
	uint64_t edges[] = {mapping->range.start, uwf_range_end(mapping->range)};
	size_t first = uwf_mutant_below(mutant, 2);
	return is_edge(mutant->snapshot, edges[first])	  ? edges[first]
	       : is_edge(mutant->snapshot, edges[!first]) ? edges[!first]
							  : 0;
}

/** Whether a word may be put at @addr without overwriting anything that the target relies on. */
static bool is_free(const struct uwf_mutant *mutant, uint64_t addr)
{
	const struct uwf_snapshot *snapshot = mutant->snapshot;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, addr);
	if (!mapping || !(mapping->flags & UWF_MAP_WRITE) ||
	    uwf_layout_find_placement(snapshot->layout, addr) ||
	    uwf_memory_find(&snapshot->memory, addr))
		return false;
	// Outside the program, a word that was not captured may have held anything.
	struct uwf_edit edit = uwf_edit_word(addr, 0, UWF_CLASS_GUARD_EDGE);
	return !mutant->aim->facts.has_handler ||
	       (addr < uwf_snapshot_sp(snapshot) &&
		uwf_range_has(mapping->range, uwf_snapshot_sp(snapshot)) &&
		uwf_edit_can_happen(snapshot, &mutant->aim->facts, &edit));
}

static void apply(const struct uwf_mutant *mutant)
{
	uint64_t edge = pick_edge(mutant), record = edge - UWF_WORD_SIZE;
	if (!edge) {
		uwf_mutation_junk_pointer.apply(mutant);
		return;
	}
	struct uwf_edit place = uwf_random_one_in(mutant->random, 2)
					? uwf_edit_reg(mutant->snapshot->arch->fp_reg, 0, 0)
					: uwf_pick_known_place(mutant, UWF_ROLE_STACK);
	uwf_mutant_set(mutant, place, record, UWF_CLASS_GUARD_EDGE);
	uint64_t readable = uwf_view_is_mapped(mutant->snapshot, edge) ? edge : record;
	// The lower word is a return address too, for a walker that has come there by sp.
	enum uwf_role role = readable == edge || uwf_random_one_in(mutant->random, 2)
				     ? UWF_ROLE_CODE
				     : UWF_ROLE_STACK;
	if (is_free(mutant, readable))
		uwf_edits_put(mutant->edits,
			      uwf_edit_word(readable, uwf_pick_known_place(mutant, role).value,
					    UWF_CLASS_GUARD_EDGE));
}

const struct uwf_mutation uwf_mutation_guard_edge = {1, apply};
