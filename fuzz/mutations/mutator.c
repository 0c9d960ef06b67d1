#include "fuzz/mutations/mutator.h"

// A walk ends at the first edit that derails it, so long lists mostly hold edits that do nothing.
enum { EDITS_USUAL_MAX = 6 };
// Few handlers unblock their own signal.
enum { REENTRY_ONE_IN = 8, BLOCKED_REENTRY_ONE_IN = 128 };

static const struct uwf_mutation *const mutations[] = {
	&uwf_mutation_bad_pc,	   &uwf_mutation_junk_pointer, &uwf_mutation_odd_code,
	&uwf_mutation_cycle,	   &uwf_mutation_sigreturn,    &uwf_mutation_surroundings,
	&uwf_mutation_module_gone, &uwf_mutation_arguments,    &uwf_mutation_vectors,
	&uwf_mutation_guard_edge,
};

static const struct uwf_mutation *const aarch64_mutations[] = {
	&uwf_mutation_link_register, &uwf_mutation_frame_record, &uwf_mutation_signature};

static const struct uwf_mutation *const corruptions[] = {
	&uwf_mutation_cfi_rules,       &uwf_mutation_cfi_expression, &uwf_mutation_cfi_loop,
	&uwf_mutation_cfi_standstill,  &uwf_mutation_cfi_states,     &uwf_mutation_cfi_entry,
	&uwf_mutation_cfi_index,       &uwf_mutation_cfi_bytes,	     &uwf_mutation_stack_bytes,
	&uwf_mutation_any_module_gone, &uwf_mutation_wild_arguments,
};
_Static_assert(UWF_COUNT(corruptions) == UWF_CORRUPTION_COUNT, "each one has a budget");

static size_t choose(const struct uwf_mutation *const *table, size_t count,
		     struct uwf_random *random)
{
	uint64_t total = 0;
	for (size_t i = 0; i < count; i++)
		total += table[i]->weight;
	size_t index = 0;
	for (uint64_t point = uwf_random_below(random, total);
	     index + 1 < count && point >= table[index]->weight; index++)
		point -= table[index]->weight;
	return index;
}

/** A signal frame takes many edits, which mean nothing apart. */
static bool is_frame_part(const struct uwf_edit *edit)
{
	return edit->class == UWF_CLASS_SIGRETURN;
}

static void make_room(const struct uwf_mutant *mutant)
{
	struct uwf_edits *edits = mutant->edits;
	if (uwf_random_one_in(mutant->random, 4))
		edits->count = 0;
	size_t loose_count = 0;
	UWF_EACH(edit, edits->items, edits->count)
		loose_count += !is_frame_part(edit);
	bool keeps_frames = loose_count == edits->count || uwf_random_one_in(mutant->random, 2);
	size_t wanted_count = loose_count;
	while (wanted_count > uwf_mutant_below(mutant, EDITS_USUAL_MAX + 1))
		wanted_count--;
	for (size_t i = edits->count; i--;) {
		bool stays = keeps_frames;
		if (!is_frame_part(&edits->items[i])) {
			stays = uwf_mutant_below(mutant, loose_count--) < wanted_count;
			wanted_count -= stays;
		}
		if (!stays)
			uwf_edits_remove(edits, i);
	}
}

static bool reenters(const struct uwf_mutant *mutant)
{
	bool is_blocked = mutant->aim->reentry == UWF_REENTRY_IF_UNBLOCKED;
	return mutant->aim->reentry != UWF_REENTRY_NEVER &&
	       uwf_random_one_in(mutant->random,
				 is_blocked ? BLOCKED_REENTRY_ONE_IN : REENTRY_ONE_IN);
}

void uwf_mutate(const struct uwf_mutant *mutant)
{
	make_room(mutant);
	if (reenters(mutant))
		uwf_mutation_reentry.apply(mutant);
	else if (mutant->snapshot->arch == &uwf_arch_aarch64 &&
		 uwf_random_one_in(mutant->random, 4))
		aarch64_mutations[choose(aarch64_mutations, UWF_COUNT(aarch64_mutations),
					 mutant->random)]
			->apply(mutant);
	else
		mutations[choose(mutations, UWF_COUNT(mutations), mutant->random)]->apply(mutant);
}

size_t uwf_corruption_choose(struct uwf_random *random)
{
	return choose(corruptions, UWF_COUNT(corruptions), random);
}

void uwf_corrupt(const struct uwf_mutant *mutant, size_t corruption)
{
	make_room(mutant);
	corruptions[corruption]->apply(mutant);
}

/** Maps @addr in @from to @to, by module and offset or by stack depth. */
static uint64_t translate(const struct uwf_snapshot *from, const struct uwf_snapshot *to,
			  uint64_t addr)
{
	if (uwf_memory_find(&from->memory, addr))
		return addr - uwf_snapshot_sp(from) + uwf_snapshot_sp(to);
	const struct uwf_placement *placement = uwf_layout_find_placement(from->layout, addr);
	for (size_t i = 0; placement && i < to->layout->placement_count; i++)
		if (uwf_id_compare(&to->layout->placements[i].module_id, &placement->module_id) ==
		    0)
			return addr - placement->bias + to->layout->placements[i].bias;
	return addr;
}

/** The word with the same role and rank in the mutant's walk as @edit's in the donor's. */
static uint64_t translate_place(const struct uwf_mutant *donor, const struct uwf_mutant *mutant,
				const struct uwf_edit *edit)
{
	for (size_t role = 0; role < UWF_ROLE_COUNT; role++) {
		const struct uwf_places *from = &donor->aim->places[role],
					*to = &mutant->aim->places[role];
		for (size_t i = 0; i < uwf_min(from->count, to->count); i++)
			if (from->items[i].where == edit->where &&
			    to->items[i].kind == UWF_EDIT_MEM)
				return to->items[i].where;
	}
	return translate(donor->snapshot, mutant->snapshot, edit->where);
}

/** Bytes of a module mean the same only at the same offset of the same module. */
static void take_module_edit(const struct uwf_mutant *mutant, const struct uwf_mutant *donor,
			     const struct uwf_placement *given, struct uwf_edit edit)
{
	edit.where = translate(donor->snapshot, mutant->snapshot, edit.where);
	const struct uwf_placement *own =
		uwf_layout_find_placement(mutant->snapshot->layout, edit.where);
	if (own && uwf_id_compare(&own->module_id, &given->module_id) == 0)
		uwf_edits_put(mutant->edits, edit);
}

static void take_edit(const struct uwf_mutant *mutant, const struct uwf_mutant *donor,
		      struct uwf_edit edit)
{
	if (edit.kind != UWF_EDIT_REG && edit.kind != UWF_EDIT_MEM) {
		// These hold addresses, which are believable only in their own snapshot.
		bool is_tied = edit.kind == UWF_EDIT_ARGUMENT || uwf_edit_unmapped(&edit).size;
		if (!is_tied || donor->snapshot == mutant->snapshot)
			uwf_edits_put(mutant->edits, edit);
		return;
	}
	if (edit.kind == UWF_EDIT_MEM) {
		const struct uwf_placement *placement =
			uwf_layout_find_placement(donor->snapshot->layout, edit.where);
		if (placement && edit.class == UWF_CLASS_CORRUPT) {
			take_module_edit(mutant, donor, placement, edit);
			return;
		}
		edit.where = translate_place(donor, mutant, &edit);
	}
	uwf_mutant_set(mutant, edit, translate(donor->snapshot, mutant->snapshot, edit.value),
		       edit.class);
}

void uwf_cross_over(const struct uwf_mutant *mutant, const struct uwf_mutant *donor)
{
	if (!donor->edits->count || donor->snapshot->arch != mutant->snapshot->arch) {
		uwf_mutate(mutant);
		return;
	}
	make_room(mutant);
	size_t first = uwf_mutant_below(mutant, donor->edits->count);
	size_t end = first + 1 + uwf_mutant_below(mutant, donor->edits->count - first);
	for (size_t i = first; i < end; i++)
		if (!is_frame_part(&donor->edits->items[i]))
			take_edit(mutant, donor, donor->edits->items[i]);
}
