// Corrupt: well-formed but hostile instructions in the FDE or CIE of a frame.
#include "core/cfi/rules.h"
#include "fuzz/mutations/corrupt/cfa_grammar.h"

#include <dwarf.h>

enum { RULES_MAX = 3, STATES_MAX = 24 };

typedef void writer(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi,
		    struct uwf_bytecode *code);

/**
 * The new instructions mostly follow those that apply at the frame's pc, so that the rest of its
 * rules stay true. The entry then ends, so that nothing overrides them.
 */
static void install(const struct uwf_mutant *mutant, writer *write)
{
	struct uwf_cfi cfi;
	if (!uwf_pick_cfi(mutant, &cfi))
		return;
	const struct uwf_cfi_entry *entry =
		uwf_random_one_in(mutant->random, 6) ? &cfi.cie : &cfi.fde;
	struct uwf_range old = entry->instructions;
	struct uwf_cfi_row row;
	uwf_cfi_row_find(mutant->snapshot, &cfi, &row);
	size_t used_size = entry == &cfi.cie ? row.cie_used_size : row.fde_used_size;
	size_t kept_size = uwf_random_one_in(mutant->random, 4) ? 0 : used_size;
	struct uwf_bytecode code = {0};
	write(mutant, &cfi, &code);
	// Running on into the next entry would damage another function's rules as well.
	if (kept_size + code.size > old.size && code.size <= old.size)
		kept_size = 0;
	uwf_damage_resize(mutant, entry, old.start + kept_size + code.size);
	uwf_damage_write(mutant, old.start + kept_size, &code);
}

static void write_rules(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi,
			struct uwf_bytecode *code)
{
	(void)cfi;
	for (uint64_t left = 1 + uwf_mutant_below(mutant, RULES_MAX); left; left--)
		uwf_cfa_put_rule(mutant, code);
}

static void write_expression(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi,
			     struct uwf_bytecode *code)
{
	uwf_cfa_put_expression(mutant, code, false);
	if (uwf_random_one_in(mutant->random, 8))
		write_rules(mutant, cfi, code);
}

static void write_loop(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi,
		       struct uwf_bytecode *code)
{
	(void)cfi;
	uwf_cfa_put_expression(mutant, code, true);
}

/** The caller has this frame's pc, and an sp that is the same or nearly so. */
static void write_standstill(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi,
			     struct uwf_bytecode *code)
{
	bool stays = uwf_random_one_in(mutant->random, 2);
	uwf_bytecode_put(code, DW_CFA_def_cfa_sf, 1);
	uwf_bytecode_put_leb(code, mutant->snapshot->arch->sp_reg, false);
	uwf_bytecode_put_leb(code, stays ? 0 : uwf_mutant_below(mutant, 5) - 2, true);
	// With no new rule, a return address is read from where the last one was.
	if (uwf_random_one_in(mutant->random, 3))
		return;
	bool by_copy = uwf_random_one_in(mutant->random, 2);
	uwf_bytecode_put(code, by_copy ? DW_CFA_register : DW_CFA_same_value, 1);
	uwf_bytecode_put_leb(code, cfi->return_column, false);
	if (by_copy)
		uwf_bytecode_put_leb(code, cfi->return_column, false);
}

static void write_states(const struct uwf_mutant *mutant, const struct uwf_cfi *cfi,
			 struct uwf_bytecode *code)
{
	(void)cfi;
	uint64_t restores_in_4 = uwf_mutant_below(mutant, 5);
	uint64_t limit = 1 + uwf_mutant_below(mutant, STATES_MAX);
	for (uint64_t left = 1 + uwf_mutant_below(mutant, limit); left; left--) {
		bool restores = uwf_mutant_below(mutant, 4) < restores_in_4;
		uwf_bytecode_put(code, restores ? DW_CFA_restore_state : DW_CFA_remember_state, 1);
		if (uwf_random_one_in(mutant->random, 8))
			uwf_cfa_put_rule(mutant, code);
	}
}

static void apply_rules(const struct uwf_mutant *mutant)
{
	install(mutant, write_rules);
}

static void apply_expression(const struct uwf_mutant *mutant)
{
	install(mutant, write_expression);
}

static void apply_loop(const struct uwf_mutant *mutant)
{
	install(mutant, write_loop);
}

static void apply_standstill(const struct uwf_mutant *mutant)
{
	install(mutant, write_standstill);
}

static void apply_states(const struct uwf_mutant *mutant)
{
	install(mutant, write_states);
}

const struct uwf_mutation uwf_mutation_cfi_rules = {6, apply_rules},
			  uwf_mutation_cfi_expression = {6, apply_expression},
			  uwf_mutation_cfi_loop = {1, apply_loop},
			  uwf_mutation_cfi_standstill = {1, apply_standstill},
			  uwf_mutation_cfi_states = {1, apply_states};
