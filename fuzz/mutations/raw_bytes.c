// Corrupt: arbitrary bytes, where the walk reads the stack or a frame's tables.
#include "fuzz/mutations/damage.h"

enum { RUN_MAX_SIZE = 32 };

static void scribble(const struct uwf_subject *subject, struct uwf_range range)
{
	uint64_t addr = range.start + uwf_subject_below(subject, range.size);
	uint64_t size =
		1 + uwf_subject_below(subject, 1 + uwf_subject_below(subject, RUN_MAX_SIZE));
	bool is_uniform = uwf_random_one_in(subject->random, 4);
	uint64_t fill = uwf_pick_limit(subject);
	struct uwf_draft draft = {0};
	while (draft.size < uwf_min(size, uwf_range_end(range) - addr))
		uwf_draft_put(&draft, is_uniform ? fill : uwf_random_next(subject->random), 1);
	uwf_damage_write(subject, addr, &draft);
}

static void apply_stack(const struct uwf_subject *subject)
{
	enum uwf_role role = (enum uwf_role)uwf_subject_below(subject, UWF_ROLE_COUNT);
	struct uwf_edit place = uwf_pick_place(subject, role);
	uint64_t addr = place.kind == UWF_EDIT_MEM
				? place.where
				: uwf_subject_reg(subject, subject->snapshot->arch->sp_reg);
	const struct uwf_region *region = uwf_memory_find(&subject->snapshot->memory, addr);
	struct uwf_range near = {addr, UWF_WORD_SIZE << uwf_subject_below(subject, 4)};
	if (region)
		scribble(subject, uwf_range_overlap(near, region->range));
}

static void apply_cfi(const struct uwf_subject *subject)
{
	struct uwf_cfi cfi;
	if (uwf_pick_cfi(subject, &cfi))
		scribble(subject,
			 uwf_random_one_in(subject->random, 3) ? cfi.cie.range : cfi.fde.range);
}

const struct uwf_mutation uwf_mutation_stack_bytes = {2, apply_stack},
			  uwf_mutation_cfi_bytes = {2, apply_cfi};
