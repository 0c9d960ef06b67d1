// Class D: a pc in code that unwinders treat specially, or that has no tables at all.
#include "fuzz/mutations/mutation.h"

#include <string.h>

static struct uwf_range some_plt(const struct uwf_mutant *mutant)
{
	const struct uwf_layout *layout = mutant->snapshot->layout;
	if (!layout->placement_count)
		return (struct uwf_range){0};
	const struct uwf_placement *placement =
		&layout->placements[uwf_mutant_below(mutant, layout->placement_count)];
	if (!placement->module->plt_count)
		return (struct uwf_range){0};
	struct uwf_range plt =
		placement->module->plts[uwf_mutant_below(mutant, placement->module->plt_count)];
	return (struct uwf_range){plt.start + placement->bias, plt.size};
}

/** The vdso, or code outside every module. */
static struct uwf_range some_generated_code(const struct uwf_mutant *mutant)
{
	const struct uwf_layout *layout = mutant->snapshot->layout;
	struct uwf_range chosen = {0};
	for (size_t i = 0, seen = 0; i < layout->mapping_count; i++) {
		const struct uwf_mapping *mapping = &layout->mappings[i];
		if (mapping->flags & UWF_MAP_EXEC && mapping->flags & UWF_MAP_READ &&
		    (mapping->placement == UWF_NO_PLACEMENT ||
		     strcmp(mapping->name, "[vdso]") == 0) &&
		    uwf_random_one_in(mutant->random, ++seen))
			chosen = mapping->range;
	}
	return chosen;
}

static uint64_t odd_pc(const struct uwf_mutant *mutant)
{
	uint64_t choice = uwf_mutant_below(mutant, 4);
	struct uwf_range code = choice == 0   ? some_plt(mutant)
				: choice == 1 ? some_generated_code(mutant)
					      : (struct uwf_range){0};
	if (choice == 2)
		code = (struct uwf_range){uwf_pick_known_place(mutant, UWF_ROLE_CODE).value - 128,
					  256};
	const struct uwf_mapping *mapping =
		code.size ? NULL : uwf_pick_mapping(mutant, UWF_MAP_EXEC | UWF_MAP_READ, 0);
	if (mapping)
		code = mapping->range;
	uint64_t pc = code.start + uwf_mutant_below(mutant, code.size);
	return mutant->snapshot->arch == &uwf_arch_aarch64 ? pc & -UINT64_C(4) : pc;
}

static void apply(const struct uwf_mutant *mutant)
{
	const struct uwf_arch *arch = mutant->snapshot->arch;
	struct uwf_edit place = uwf_pick_place(mutant, UWF_ROLE_CODE);
	// Either a caller is there, or the signal strikes there just after one of the real calls.
	if (arch->call_push_size && place.kind == UWF_EDIT_MEM &&
	    uwf_random_one_in(mutant->random, 2)) {
		uwf_mutant_set(mutant, uwf_edit_reg(arch->sp_reg, 0, 0), place.where,
			       UWF_CLASS_ODD_CODE);
		place = uwf_edit_reg(arch->pc_reg, 0, 0);
	}
	uwf_mutant_set(mutant, place, odd_pc(mutant), UWF_CLASS_ODD_CODE);
}

const struct uwf_mutation uwf_mutation_odd_code = {3, apply};
