// Corrupt: well-formed but hostile instructions in the FDE or CIE of a frame.
#include "fuzz/mutations/cfa_grammar.h"

#include <dwarf.h>

enum { RULES_MAX = 3, STATES_MAX = 24 };

typedef void writer(const struct uwf_subject *subject, const struct uwf_cfi *cfi,
		    struct uwf_draft *draft);

/**
 * The new instructions mostly follow those that apply at the frame's pc, so that the rest of its
 * rules stay true. The entry then ends, so that nothing overrides them.
 */
static void install(const struct uwf_subject *subject, writer *write)
{
	struct uwf_cfi cfi;
	if (!uwf_pick_cfi(subject, &cfi))
		return;
	const struct uwf_cfi_entry *entry =
		uwf_random_one_in(subject->random, 6) ? &cfi.cie : &cfi.fde;
	struct uwf_range old = entry->instructions;
	struct uwf_reader bytes = uwf_reader_slice(
		uwf_module_bytes_at(subject->snapshot->layout, old.start), 0, old.size);
	uint64_t distance = (cfi.pc - cfi.function.start) / uwf_max(cfi.code_alignment, 1);
	size_t kept_size =
		uwf_random_one_in(subject->random, 4) ? 0 : uwf_cfa_row_size(bytes, distance);
	struct uwf_draft draft = {0};
	write(subject, &cfi, &draft);
	// Running on into the next entry would damage another function's rules as well.
	if (kept_size + draft.size > old.size && draft.size <= old.size)
		kept_size = 0;
	uwf_damage_resize(subject, entry, old.start + kept_size + draft.size);
	uwf_damage_write(subject, old.start + kept_size, &draft);
}

static void write_rules(const struct uwf_subject *subject, const struct uwf_cfi *cfi,
			struct uwf_draft *draft)
{
	(void)cfi;
	for (uint64_t left = 1 + uwf_subject_below(subject, RULES_MAX); left; left--)
		uwf_cfa_put_rule(subject, draft);
}

static void write_expression(const struct uwf_subject *subject, const struct uwf_cfi *cfi,
			     struct uwf_draft *draft)
{
	uwf_cfa_put_expression(subject, draft, false);
	if (uwf_random_one_in(subject->random, 8))
		write_rules(subject, cfi, draft);
}

static void write_loop(const struct uwf_subject *subject, const struct uwf_cfi *cfi,
		       struct uwf_draft *draft)
{
	(void)cfi;
	uwf_cfa_put_expression(subject, draft, true);
}

/** The caller has this frame's pc, and an sp that is the same or nearly so. */
static void write_standstill(const struct uwf_subject *subject, const struct uwf_cfi *cfi,
			     struct uwf_draft *draft)
{
	bool stays = uwf_random_one_in(subject->random, 2);
	uwf_draft_put(draft, DW_CFA_def_cfa_sf, 1);
	uwf_draft_put_leb(draft, subject->snapshot->arch->sp_reg, false);
	uwf_draft_put_leb(draft, stays ? 0 : uwf_subject_below(subject, 5) - 2, true);
	// With no new rule, a return address is read from where the last one was.
	if (uwf_random_one_in(subject->random, 3))
		return;
	bool by_copy = uwf_random_one_in(subject->random, 2);
	uwf_draft_put(draft, by_copy ? DW_CFA_register : DW_CFA_same_value, 1);
	uwf_draft_put_leb(draft, cfi->return_column, false);
	if (by_copy)
		uwf_draft_put_leb(draft, cfi->return_column, false);
}

static void write_states(const struct uwf_subject *subject, const struct uwf_cfi *cfi,
			 struct uwf_draft *draft)
{
	(void)cfi;
	uint64_t restores_in_4 = uwf_subject_below(subject, 5);
	uint64_t limit = 1 + uwf_subject_below(subject, STATES_MAX);
	for (uint64_t left = 1 + uwf_subject_below(subject, limit); left; left--) {
		bool restores = uwf_subject_below(subject, 4) < restores_in_4;
		uwf_draft_put(draft, restores ? DW_CFA_restore_state : DW_CFA_remember_state, 1);
		if (uwf_random_one_in(subject->random, 8))
			uwf_cfa_put_rule(subject, draft);
	}
}

static void apply_rules(const struct uwf_subject *subject)
{
	install(subject, write_rules);
}

static void apply_expression(const struct uwf_subject *subject)
{
	install(subject, write_expression);
}

static void apply_loop(const struct uwf_subject *subject)
{
	install(subject, write_loop);
}

static void apply_standstill(const struct uwf_subject *subject)
{
	install(subject, write_standstill);
}

static void apply_states(const struct uwf_subject *subject)
{
	install(subject, write_states);
}

const struct uwf_mutation uwf_mutation_cfi_rules = {6, apply_rules},
			  uwf_mutation_cfi_expression = {6, apply_expression},
			  uwf_mutation_cfi_loop = {1, apply_loop},
			  uwf_mutation_cfi_standstill = {1, apply_standstill},
			  uwf_mutation_cfi_states = {1, apply_states};
