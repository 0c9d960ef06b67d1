#include "core/cfi/expression.h"

#include <dwarf.h>

enum { DEPTH_MAX = 64, OPERATIONS_MAX = 1024, WORD_BITS = 64 };

struct machine {
	struct uwf_cfi_cursor cursor;
	const struct uwf_regs *regs;
	struct uwf_word_reader memory;
	uint64_t stack[DEPTH_MAX];
	size_t depth;
	/** The first value that could not be computed. */
	struct uwf_value failure;
};

static enum uwf_mem_status read_view(void *view, uint64_t addr, uint64_t *value_out)
{
	return uwf_snapshot_read(view, addr, value_out, sizeof(*value_out));
}

struct uwf_word_reader uwf_word_reader_of(const struct uwf_snapshot *view)
{
	return (struct uwf_word_reader){read_view, (void *)view};
}

struct uwf_value uwf_value_load(struct uwf_word_reader memory, uint64_t addr)
{
	uint64_t word = 0;
	enum uwf_mem_status status = memory.read(memory.context, addr, &word);
	if (status == UWF_MEM_PRESENT)
		return (struct uwf_value){UWF_VALUE_KNOWN, word};
	return (struct uwf_value){status == UWF_MEM_UNMAPPED ? UWF_VALUE_FAULTS : UWF_VALUE_UNKNOWN,
				  addr};
}

struct uwf_value uwf_value_of_reg(const struct uwf_regs *regs, uint64_t reg, int64_t offset)
{
	if (reg >= UWF_REG_MAX || !uwf_regs_has(regs, (unsigned)reg))
		return (struct uwf_value){UWF_VALUE_UNKNOWN, 0};
	return (struct uwf_value){UWF_VALUE_KNOWN, regs->value[reg] + (uint64_t)offset};
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < DEPTH_MAX)
		machine->stack[machine->depth++] = value;
	else
		machine->cursor.failed = true;
}

static void push_value(struct machine *machine, struct uwf_value value)
{
	if (value.status && !machine->cursor.failed)
		machine->failure = value;
	machine->cursor.failed |= value.status;
	push(machine, value.value);
}

static uint64_t pick(struct machine *machine, uint64_t index)
{
	machine->cursor.failed |= index >= machine->depth;
	return index < machine->depth ? machine->stack[machine->depth - 1 - index] : 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = pick(machine, 0);
	machine->depth -= !!machine->depth;
	return value;
}

static uint64_t read_fixed(struct machine *machine, size_t size, bool is_signed)
{
	uint64_t value = uwf_cfi_read_fixed(&machine->cursor, size, UWF_FIELD_FIXED);
	uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
	return (value ^ sign) - sign;
}

static uint64_t combine(struct machine *machine, uint8_t operation, uint64_t left, uint64_t right)
{
	int order = ((int64_t)left > (int64_t)right) - ((int64_t)left < (int64_t)right);
	switch (operation) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_shl:
		return right < WORD_BITS ? left << right : 0;
	case DW_OP_shr:
		return right < WORD_BITS ? left >> right : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)left >> uwf_min(right, WORD_BITS - 1));
	case DW_OP_eq:
		return order == 0;
	case DW_OP_ne:
		return order != 0;
	case DW_OP_lt:
		return order < 0;
	case DW_OP_le:
		return order <= 0;
	case DW_OP_gt:
		return order > 0;
	case DW_OP_ge:
		return order >= 0;
	default:
		machine->cursor.failed = true;
		return 0;
	}
}

/** Returns false unless @operation pushes a value and takes none. */
static bool push_operand(struct machine *machine, uint8_t operation)
{
	struct uwf_cfi_cursor *cursor = &machine->cursor;
	if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
		push(machine, (uint64_t)(operation - DW_OP_lit0));
	} else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
		unsigned form = (unsigned)(operation - DW_OP_const1u);
		push(machine, read_fixed(machine, (size_t)1 << form / 2, form % 2));
	} else if (operation == DW_OP_constu || operation == DW_OP_consts) {
		push(machine, uwf_cfi_read_leb(cursor, operation == DW_OP_consts));
	} else if ((operation >= DW_OP_breg0 && operation <= DW_OP_breg31) ||
		   operation == DW_OP_bregx) {
		uint64_t reg = operation == DW_OP_bregx ? uwf_cfi_read_leb(cursor, false)
							: (uint64_t)(operation - DW_OP_breg0);
		push_value(machine, uwf_value_of_reg(machine->regs, reg,
						     (int64_t)uwf_cfi_read_leb(cursor, true)));
	} else if (operation == DW_OP_dup || operation == DW_OP_over) {
		push(machine, pick(machine, operation == DW_OP_over));
	} else if (operation == DW_OP_pick) {
		push(machine, pick(machine, read_fixed(machine, 1, false)));
	} else {
		return false;
	}
	return true;
}

static void execute(struct machine *machine, uint8_t operation)
{
	if (operation == DW_OP_nop || push_operand(machine, operation))
		return;
	uint64_t top = operation == DW_OP_skip ? 1 : pop(machine);
	if (operation == DW_OP_skip || operation == DW_OP_bra) {
		uint64_t distance = read_fixed(machine, 2, true);
		machine->cursor.addr += top ? distance : 0;
	} else if (operation == DW_OP_deref) {
		push_value(machine, uwf_value_load(machine->memory, top));
	} else if (operation == DW_OP_plus_uconst) {
		push(machine, top + uwf_cfi_read_leb(&machine->cursor, false));
	} else if (operation == DW_OP_neg || operation == DW_OP_not) {
		push(machine, ~top + (operation == DW_OP_neg));
	} else if (operation == DW_OP_swap) {
		uint64_t below = pop(machine);
		push(machine, top);
		push(machine, below);
	} else if (operation != DW_OP_drop) {
		push(machine, combine(machine, operation, pop(machine), top));
	}
}

struct uwf_value uwf_expression_evaluate(const struct uwf_snapshot *tables,
					 struct uwf_range expression, const uint64_t *cfa,
					 const struct uwf_regs *regs, struct uwf_word_reader memory)
{
	struct machine machine = {{tables, expression.start, .end_addr = uwf_range_end(expression)},
				  regs,
				  memory,
				  .failure.status = UWF_VALUE_UNKNOWN};
	struct uwf_cfi_cursor *cursor = &machine.cursor;
	if (cfa)
		push(&machine, *cfa);
	for (size_t i = 0; cursor->addr != cursor->end_addr && !cursor->failed; i++) {
		execute(&machine, (uint8_t)read_fixed(&machine, 1, false));
		cursor->failed |= i == OPERATIONS_MAX || cursor->addr < expression.start;
	}
	uint64_t value = pop(&machine);
	return cursor->failed ? machine.failure : (struct uwf_value){UWF_VALUE_KNOWN, value};
}
