#include "fuzz/mutations/corrupt/cfa_grammar.h"

#include <dwarf.h>

enum { PRIMARY_MASK = 0xc0, OPERATIONS_MAX = 5, BRANCH_SIZE = 3 };

/**
 * Operands are letters: `r` a register, `u` and `s` a LEB128 number, `e` an expression, `b` a
 * branch's distance, and a digit that many bytes.
 */
struct form {
	uint8_t opcode;
	char operands[3];
	/** How many entries it pops from the expression stack, and how many it pushes. */
	uint8_t taken, left;
};

static const struct form rules[] = {
	{DW_CFA_advance_loc, "", 0, 0},
	{DW_CFA_offset, "u", 0, 0},
	{DW_CFA_restore, "", 0, 0},
	{DW_CFA_nop, "", 0, 0},
	{DW_CFA_set_loc, "4", 0, 0},
	{DW_CFA_advance_loc1, "1", 0, 0},
	{DW_CFA_advance_loc2, "2", 0, 0},
	{DW_CFA_advance_loc4, "4", 0, 0},
	{DW_CFA_offset_extended, "ru", 0, 0},
	{DW_CFA_restore_extended, "r", 0, 0},
	{DW_CFA_undefined, "r", 0, 0},
	{DW_CFA_same_value, "r", 0, 0},
	{DW_CFA_register, "rr", 0, 0},
	{DW_CFA_remember_state, "", 0, 0},
	{DW_CFA_restore_state, "", 0, 0},
	{DW_CFA_def_cfa, "ru", 0, 0},
	{DW_CFA_def_cfa_register, "r", 0, 0},
	{DW_CFA_def_cfa_offset, "u", 0, 0},
	{DW_CFA_offset_extended_sf, "rs", 0, 0},
	{DW_CFA_def_cfa_sf, "rs", 0, 0},
	{DW_CFA_def_cfa_offset_sf, "s", 0, 0},
	{DW_CFA_val_offset, "ru", 0, 0},
	{DW_CFA_val_offset_sf, "rs", 0, 0},
	{DW_CFA_GNU_window_save, "", 0, 0},
	{DW_CFA_GNU_args_size, "u", 0, 0},
	{DW_CFA_GNU_negative_offset_extended, "ru", 0, 0},
};

/** The CFA is on the stack when a register's expression starts. */
static const struct form expression_rules[] = {
	{DW_CFA_def_cfa_expression, "e", 0, 0},
	{DW_CFA_expression, "re", 0, 1},
	{DW_CFA_val_expression, "re", 0, 1},
};

static const struct form values[] = {
	{DW_OP_lit0, "", 0, 1},	    {DW_OP_breg0, "s", 0, 1},	{DW_OP_reg0, "", 0, 1},
	{DW_OP_bregx, "rs", 0, 1},  {DW_OP_regx, "r", 0, 1},	{DW_OP_addr, "8", 0, 1},
	{DW_OP_const1u, "1", 0, 1}, {DW_OP_const1s, "1", 0, 1}, {DW_OP_const2s, "2", 0, 1},
	{DW_OP_const4u, "4", 0, 1}, {DW_OP_const8s, "8", 0, 1}, {DW_OP_constu, "u", 0, 1},
	{DW_OP_consts, "s", 0, 1},
};

static const struct form operations[] = {
	{DW_OP_deref, "", 1, 1},
	{DW_OP_deref_size, "1", 1, 1},
	{DW_OP_xderef, "", 2, 1},
	{DW_OP_dup, "", 1, 2},
	{DW_OP_drop, "", 1, 0},
	{DW_OP_over, "", 2, 3},
	{DW_OP_pick, "1", 1, 2},
	{DW_OP_swap, "", 2, 2},
	{DW_OP_rot, "", 3, 3},
	{DW_OP_abs, "", 1, 1},
	{DW_OP_neg, "", 1, 1},
	{DW_OP_not, "", 1, 1},
	{DW_OP_plus_uconst, "u", 1, 1},
	{DW_OP_and, "", 2, 1},
	{DW_OP_div, "", 2, 1},
	{DW_OP_minus, "", 2, 1},
	{DW_OP_mod, "", 2, 1},
	{DW_OP_mul, "", 2, 1},
	{DW_OP_or, "", 2, 1},
	{DW_OP_plus, "", 2, 1},
	{DW_OP_shl, "", 2, 1},
	{DW_OP_shr, "", 2, 1},
	{DW_OP_shra, "", 2, 1},
	{DW_OP_xor, "", 2, 1},
	{DW_OP_eq, "", 2, 1},
	{DW_OP_ge, "", 2, 1},
	{DW_OP_lt, "", 2, 1},
	{DW_OP_nop, "", 0, 0},
	{DW_OP_fbreg, "s", 0, 1},
	{DW_OP_piece, "u", 0, 0},
	{DW_OP_call_frame_cfa, "", 0, 1},
	{DW_OP_stack_value, "", 1, 1},
	{DW_OP_GNU_encoded_addr, "14", 0, 1},
};

static const struct form branches[] = {{DW_OP_skip, "b", 0, 0}, {DW_OP_bra, "b", 1, 0}};

#define PICK_FORM(mutant, forms) (&(forms)[uwf_mutant_below(mutant, UWF_COUNT(forms))])

/** Expressions and branches are left to the caller. */
static void put_operands(const struct uwf_mutant *mutant, struct uwf_bytecode *code,
			 const char *operands)
{
	for (; *operands; operands++) {
		if (*operands == 'r')
			uwf_bytecode_put_leb(code, uwf_pick_column(mutant), false);
		else if (*operands == 'u' || *operands == 's')
			uwf_bytecode_put_leb(code, uwf_pick_operand(mutant, *operands == 's'),
					     *operands == 's');
		else if (*operands <= '8')
			uwf_bytecode_put(code, uwf_pick_operand(mutant, true),
					 (size_t)(*operands - '0'));
	}
}

void uwf_cfa_put_rule(const struct uwf_mutant *mutant, struct uwf_bytecode *code)
{
	const struct form *form = PICK_FORM(mutant, rules);
	uint64_t opcode = form->opcode;
	if (opcode & PRIMARY_MASK)
		opcode |= uwf_pick_column(mutant) % 64;
	else if (uwf_random_one_in(mutant->random, 32))
		opcode = uwf_mutant_below(mutant, 64);
	uwf_bytecode_put(code, opcode, 1);
	put_operands(mutant, code, form->operands);
}

struct expression {
	struct uwf_bytecode code;
	size_t depth;
	/** Where each operation starts. */
	uint8_t starts[UWF_DRAFT_MAX_SIZE];
	size_t count;
};

static void put_operation(const struct uwf_mutant *mutant, struct expression *expression,
			  const struct form *form)
{
	while (expression->depth < form->taken && !uwf_random_one_in(mutant->random, 16))
		put_operation(mutant, expression, PICK_FORM(mutant, values));
	uint64_t opcode = form->opcode;
	if (opcode == DW_OP_lit0)
		opcode += uwf_mutant_below(mutant, 2) * uwf_mutant_below(mutant, 32);
	else if (opcode == DW_OP_breg0 || opcode == DW_OP_reg0)
		opcode += uwf_pick_column(mutant) % 32;
	expression->starts[expression->count++] = (uint8_t)expression->code.size;
	uwf_bytecode_put(&expression->code, opcode, 1);
	put_operands(mutant, &expression->code, form->operands);
	expression->depth += form->left - uwf_min(form->taken, expression->depth);
}

/** Backwards it lands on an operation, which may be the branch. Forwards it lands anywhere. */
static void put_branch(const struct uwf_mutant *mutant, struct expression *expression,
		       bool backwards)
{
	put_operation(mutant, expression, PICK_FORM(mutant, branches));
	uint64_t end = (uint64_t)expression->starts[expression->count - 1] + BRANCH_SIZE;
	uint64_t distance =
		backwards ? expression->starts[uwf_mutant_below(mutant, expression->count)] - end
			  : uwf_pick_operand(mutant, false) & INT16_MAX;
	uwf_bytecode_put(&expression->code, distance, 2);
}

void uwf_cfa_put_expression(const struct uwf_mutant *mutant, struct uwf_bytecode *code,
			    bool may_loop)
{
	const struct form *rule = PICK_FORM(mutant, expression_rules);
	struct expression expression = {.depth = rule->left};
	for (uint64_t left = uwf_mutant_below(mutant, OPERATIONS_MAX); left; left--) {
		uint64_t choice = uwf_mutant_below(mutant, 8);
		if (!choice)
			put_branch(mutant, &expression, false);
		else
			put_operation(mutant, &expression,
				      choice < 4 ? PICK_FORM(mutant, values)
						 : PICK_FORM(mutant, operations));
	}
	if (may_loop)
		put_branch(mutant, &expression, true);
	uwf_bytecode_put(code, rule->opcode, 1);
	put_operands(mutant, code, rule->operands);
	uwf_bytecode_put_block(code, &expression.code);
}
