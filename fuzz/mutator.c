#include "fuzz/mutator.h"

// A walk ends at the first edit that derails it, so long lists mostly hold edits that do nothing.
enum { EDITS_USUAL_MAX = 6 };

static const struct uwf_mutation *const mutations[] = {
	&uwf_mutation_bad_pc,
	&uwf_mutation_junk_pointer,
	&uwf_mutation_odd_code,
	&uwf_mutation_cycle,
};

static const struct uwf_mutation *choose(const struct uwf_subject *subject)
{
	uint64_t total = 0;
	for (size_t i = 0; i < UWF_COUNT(mutations); i++)
		total += mutations[i]->weight;
	size_t index = 0;
	for (uint64_t point = uwf_subject_below(subject, total); point >= mutations[index]->weight;
	     index++)
		point -= mutations[index]->weight;
	return mutations[index];
}

static void make_room(const struct uwf_subject *subject)
{
	struct uwf_edits *edits = subject->edits;
	if (uwf_random_one_in(subject->random, 4))
		edits->count = 0;
	while (edits->count > uwf_subject_below(subject, EDITS_USUAL_MAX + 1))
		uwf_edits_remove(edits, uwf_subject_below(subject, edits->count));
}

void uwf_mutate(const struct uwf_subject *subject)
{
	make_room(subject);
	choose(subject)->apply(subject);
}

/** The address in @to that plays the part of @addr in @from: same module and offset, or same depth.
 */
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

/** The word with the same role and rank in the subject's walk as @edit's in the donor's. */
static uint64_t translate_place(const struct uwf_subject *donor, const struct uwf_subject *subject,
				const struct uwf_edit *edit)
{
	for (size_t role = 0; role < UWF_ROLE_COUNT; role++) {
		const struct uwf_places *from = &donor->aim->places[role],
					*to = &subject->aim->places[role];
		for (size_t i = 0; i < uwf_min(from->count, to->count); i++)
			if (from->items[i].where == edit->where &&
			    to->items[i].kind == UWF_EDIT_MEM)
				return to->items[i].where;
	}
	return translate(donor->snapshot, subject->snapshot, edit->where);
}

void uwf_cross_over(const struct uwf_subject *subject, const struct uwf_subject *donor)
{
	if (!donor->edits->count || donor->snapshot->arch != subject->snapshot->arch) {
		uwf_mutate(subject);
		return;
	}
	make_room(subject);
	size_t first = uwf_subject_below(subject, donor->edits->count);
	size_t end = first + 1 + uwf_subject_below(subject, donor->edits->count - first);
	for (size_t i = first; i < end; i++) {
		struct uwf_edit edit = donor->edits->items[i];
		if (edit.kind == UWF_EDIT_MEM)
			edit.where = translate_place(donor, subject, &edit);
		uwf_subject_set(subject, edit,
				translate(donor->snapshot, subject->snapshot, edit.value),
				edit.class);
	}
}
