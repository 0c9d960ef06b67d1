// Corrupt: arbitrary bytes, where the walk reads the stack or a frame's tables.
#include "fuzz/mutations/corrupt/damage.h"

enum { RUN_MAX_SIZE = 32 };

static void scribble(const struct uwf_mutant *mutant, struct uwf_range range)
{
	uint64_t addr = range.start + uwf_mutant_below(mutant, range.size);
	uint64_t size = 1 + uwf_mutant_below(mutant, 1 + uwf_mutant_below(mutant, RUN_MAX_SIZE));
	bool is_uniform = uwf_random_one_in(mutant->random, 4);
	uint64_t fill = uwf_pick_limit(mutant);
	struct uwf_bytecode bytecode = {0};
	while (bytecode.size < uwf_min(size, uwf_range_end(range) - addr))
		uwf_bytecode_put(&bytecode, is_uniform ? fill : uwf_random_next(mutant->random), 1);
	uwf_damage_write(mutant, addr, &bytecode);
}

static void apply_stack(const struct uwf_mutant *mutant)
{
	enum uwf_role role = (enum uwf_role)uwf_mutant_below(mutant, UWF_ROLE_COUNT);
	struct uwf_edit place = uwf_pick_place(mutant, role);
	uint64_t addr = place.kind == UWF_EDIT_MEM
				? place.where
				: uwf_mutant_reg(mutant, mutant->snapshot->arch->sp_reg);
	const struct uwf_region *region = uwf_memory_find(&mutant->snapshot->memory, addr);
	struct uwf_range near = {addr, UWF_WORD_SIZE << uwf_mutant_below(mutant, 4)};
	if (region)
		scribble(mutant, uwf_range_overlap(near, region->range));
}

static void apply_cfi(const struct uwf_mutant *mutant)
{
	struct uwf_cfi cfi;
	if (uwf_pick_cfi(mutant, &cfi))
		scribble(mutant,
			 uwf_random_one_in(mutant->random, 3) ? cfi.cie.range : cfi.fde.range);
}

const struct uwf_mutation uwf_mutation_stack_bytes = {2, apply_stack},
			  uwf_mutation_cfi_bytes = {2, apply_cfi};
