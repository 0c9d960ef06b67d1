// The instructions are those of DWARF 5, section 6.4.2, and GNU's extensions.
#include "core/cfi/rules.h"

#include <dwarf.h>
#include <elf.h>

enum { PRIMARY_MASK = 0xc0, REMEMBERED_MAX = 8 };

struct interpreter {
	struct uwf_cfi_cursor cursor;
	const struct uwf_cfi *cfi;
	struct uwf_cfi_rules *rules;
	/** As the CIE left them. */
	struct uwf_cfi_rules initial;
	struct uwf_cfi_rules remembered[REMEMBERED_MAX];
	size_t remembered_count;
};

static uint64_t read_unsigned(struct interpreter *state)
{
	return uwf_cfi_read_leb(&state->cursor, false);
}

static int64_t read_factored(struct interpreter *state, bool is_signed)
{
	return (int64_t)(uwf_cfi_read_leb(&state->cursor, is_signed) *
			 (uint64_t)state->cfi->data_alignment);
}

static struct uwf_cfi_rule read_expression(struct interpreter *state, enum uwf_cfi_rule_kind kind)
{
	return (struct uwf_cfi_rule){
		kind, .expression = uwf_cfi_skip(&state->cursor, read_unsigned(state))};
}

/** The rule that an instruction gives to @reg, which has been read from it. */
static struct uwf_cfi_rule read_rule(struct interpreter *state, uint8_t opcode, uint64_t reg)
{
	switch (opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return (struct uwf_cfi_rule){
			UWF_RULE_AT_OFFSET,
			.offset = read_factored(state, opcode == DW_CFA_offset_extended_sf)};
	case DW_CFA_GNU_negative_offset_extended:
		return (struct uwf_cfi_rule){
			UWF_RULE_AT_OFFSET,
			.offset = (int64_t)(0 - (uint64_t)read_factored(state, false))};
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return (struct uwf_cfi_rule){
			UWF_RULE_IS_OFFSET,
			.offset = read_factored(state, opcode == DW_CFA_val_offset_sf)};
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		return state->initial.regs[reg < UWF_REG_MAX ? reg : 0];
	case DW_CFA_undefined:
		return (struct uwf_cfi_rule){.kind = UWF_RULE_UNDEFINED};
	case DW_CFA_same_value:
		return (struct uwf_cfi_rule){.kind = UWF_RULE_SAME_VALUE};
	case DW_CFA_register:
		return (struct uwf_cfi_rule){UWF_RULE_REGISTER,
					     .reg = (uint32_t)read_unsigned(state)};
	case DW_CFA_expression:
		return read_expression(state, UWF_RULE_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(state, UWF_RULE_IS_EXPRESSION);
	default:
		state->cursor.failed = true;
		return (struct uwf_cfi_rule){0};
	}
}

/** Returns false for an instruction that has no bearing on the CFA's rule. */
static bool define_cfa(struct interpreter *state, uint8_t opcode)
{
	struct uwf_cfi_rule *cfa = &state->rules->cfa;
	bool sets_both = opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf;
	if (sets_both || opcode == DW_CFA_def_cfa_register)
		*cfa = (struct uwf_cfi_rule){UWF_RULE_REGISTER, (uint32_t)read_unsigned(state),
					     .offset = cfa->offset};
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		cfa->offset = (int64_t)read_unsigned(state);
	else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		cfa->offset = read_factored(state, true);
	else if (opcode == DW_CFA_def_cfa_expression)
		// The offset stays, as in libgcc. libgcrypt goes back to it with def_cfa_register.
		*cfa = (struct uwf_cfi_rule){
			UWF_RULE_IS_EXPRESSION, .offset = cfa->offset,
			.expression = read_expression(state, UWF_RULE_IS_EXPRESSION).expression};
	else
		return opcode == DW_CFA_def_cfa_register;
	return true;
}

/** Carries out one instruction at the code address @location, and returns the location after it. */
static uint64_t execute(struct interpreter *state, uint8_t byte, uint64_t location)
{
	struct uwf_cfi_cursor *cursor = &state->cursor;
	uint8_t opcode = byte & PRIMARY_MASK ? byte & PRIMARY_MASK : byte;
	uint64_t unit = state->cfi->code_alignment, operand = byte - opcode;
	if (opcode == DW_CFA_advance_loc)
		return location + operand * unit;
	if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
		return location + unit * uwf_cfi_read_fixed(cursor,
							    1U << (opcode - DW_CFA_advance_loc1),
							    UWF_FIELD_FIXED);
	if (opcode == DW_CFA_set_loc)
		return uwf_cfi_read_pointer(cursor, state->cfi->pointer_encoding);

	if (opcode == DW_CFA_remember_state && state->remembered_count < REMEMBERED_MAX) {
		state->remembered[state->remembered_count++] = *state->rules;
	} else if (opcode == DW_CFA_restore_state && state->remembered_count) {
		*state->rules = state->remembered[--state->remembered_count];
	} else if (opcode == DW_CFA_AARCH64_negate_ra_state &&
		   cursor->snapshot->arch->machine == EM_AARCH64) {
		state->rules->return_is_signed ^= true;
	} else if (opcode == DW_CFA_GNU_args_size) {
		read_unsigned(state);
	} else if (!define_cfa(state, opcode)) {
		uint64_t reg = opcode & PRIMARY_MASK ? operand : read_unsigned(state);
		struct uwf_cfi_rule rule = read_rule(state, opcode, reg);
		if (reg < UWF_REG_MAX)
			state->rules->regs[reg] = rule;
	}
	return location;
}

/** Narrows @range down to the row that holds the pc. Returns how many bytes that took. */
static size_t interpret(struct interpreter *state, struct uwf_range instructions,
			struct uwf_range *range)
{
	struct uwf_cfi_cursor *cursor = &state->cursor;
	cursor->addr = instructions.start;
	cursor->end_addr = uwf_range_end(instructions);
	size_t used_size = 0;
	while (cursor->addr < cursor->end_addr && !cursor->failed) {
		uint8_t byte = (uint8_t)uwf_cfi_read_fixed(cursor, 1, UWF_FIELD_FIXED);
		if (byte == DW_CFA_nop)
			continue;
		uint64_t location = execute(state, byte, range->start), end = uwf_range_end(*range);
		cursor->failed |= location < range->start;
		if (cursor->failed || location > state->cfi->pc) {
			*range = uwf_range_between(range->start, uwf_min(location, end));
			break;
		}
		*range = uwf_range_between(location, end);
		used_size = cursor->addr - instructions.start;
	}
	return used_size;
}

bool uwf_cfi_row_find(const struct uwf_snapshot *snapshot, const struct uwf_cfi *cfi,
		      struct uwf_cfi_row *row)
{
	*row = (struct uwf_cfi_row){.range = cfi->function};
	struct interpreter state = {.cursor = {snapshot, .function_addr = cfi->function.start},
				    .cfi = cfi,
				    .rules = &row->rules};
	row->cie_used_size = interpret(&state, cfi->cie.instructions, &row->range);
	state.initial = row->rules;
	row->fde_used_size = interpret(&state, cfi->fde.instructions, &row->range);
	return !state.cursor.failed;
}
