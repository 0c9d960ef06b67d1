#include "core/cfi/unwind.h"

#include "core/view.h"

#include <dwarf.h>

bool uwf_unwind_rules_find(const struct uwf_snapshot *tables, uint64_t pc,
			   struct uwf_unwind_rules *rules_out)
{
	struct uwf_cfi cfi;
	struct uwf_cfi_row row;
	rules_out->function = rules_out->row = (struct uwf_range){0};
	if (!uwf_cfi_find(tables, pc, &cfi))
		return false;
	rules_out->function = cfi.function;
	if (cfi.return_column >= UWF_REG_MAX || !uwf_cfi_row_find(tables, &cfi, &row))
		return false;
	*rules_out = (struct uwf_unwind_rules){
		tables,	  cfi.function, row.range, (unsigned)cfi.return_column, cfi.is_signal_frame,
		row.rules};
	return true;
}

struct uwf_unwind_rules uwf_unwind_rules_at_entry(const struct uwf_snapshot *tables)
{
	const struct uwf_arch *arch = tables->arch;
	int64_t pushed_size = (int64_t)arch->call_push_size;
	struct uwf_unwind_rules entry = {
		tables, .return_column = arch->return_column,
		.rules.cfa = {UWF_RULE_REGISTER, arch->sp_reg, pushed_size, {0}}};
	if (pushed_size)
		entry.rules.regs[arch->return_column] =
			(struct uwf_cfi_rule){UWF_RULE_AT_OFFSET, .offset = -pushed_size};
	return entry;
}

unsigned uwf_rule_base_reg(const struct uwf_snapshot *tables, const struct uwf_cfi_rule *rule)
{
	if (rule->kind == UWF_RULE_REGISTER)
		return (unsigned)uwf_min(rule->reg, UWF_REG_MAX);
	struct uwf_reader expression = {0};
	if (rule->kind == UWF_RULE_AT_EXPRESSION || rule->kind == UWF_RULE_IS_EXPRESSION)
		expression = uwf_view_unedited_bytes(tables, rule->expression.start);
	unsigned opcode = uwf_reader_u8(&expression);
	return opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31 ? opcode - DW_OP_breg0 : UWF_REG_MAX;
}

struct frame {
	const struct uwf_snapshot *tables;
	const struct uwf_regs *regs;
	struct uwf_word_reader memory;
	/** NULL while it is being computed. */
	const uint64_t *cfa;
};

static struct uwf_value apply(const struct frame *frame, const struct uwf_cfi_rule *rule,
			      unsigned reg)
{
	struct uwf_value value = {UWF_VALUE_UNKNOWN, 0};
	if (rule->kind == UWF_RULE_UNSPECIFIED || rule->kind == UWF_RULE_SAME_VALUE)
		value = uwf_value_of_reg(frame->regs, reg, 0);
	else if (rule->kind == UWF_RULE_REGISTER)
		value = uwf_value_of_reg(frame->regs, rule->reg, rule->offset);
	else if (rule->kind == UWF_RULE_AT_EXPRESSION || rule->kind == UWF_RULE_IS_EXPRESSION)
		value = uwf_expression_evaluate(frame->tables, rule->expression, frame->cfa,
						frame->regs, frame->memory);
	else if (rule->kind != UWF_RULE_UNDEFINED && frame->cfa)
		value = (struct uwf_value){UWF_VALUE_KNOWN, *frame->cfa + (uint64_t)rule->offset};
	bool is_saved = rule->kind == UWF_RULE_AT_OFFSET || rule->kind == UWF_RULE_AT_EXPRESSION;
	return is_saved && !value.status ? uwf_value_load(frame->memory, value.value) : value;
}

static struct uwf_caller failed(struct uwf_value value)
{
	return (struct uwf_caller){value.status == UWF_VALUE_FAULTS ? UWF_CALLER_FAULTS
								    : UWF_CALLER_UNKNOWN,
				   .fault_addr = value.value};
}

struct uwf_caller uwf_unwind(const struct uwf_unwind_rules *rules, const struct uwf_regs *regs,
			     struct uwf_word_reader memory)
{
	const struct uwf_arch *arch = rules->tables->arch;
	const struct uwf_cfi_rule *columns = rules->rules.regs;
	if (columns[rules->return_column].kind == UWF_RULE_UNDEFINED)
		return (struct uwf_caller){.status = UWF_CALLER_NONE};
	struct frame frame = {rules->tables, regs, memory, NULL};
	struct uwf_value cfa = apply(&frame, &rules->rules.cfa, UWF_REG_MAX);
	if (cfa.status)
		return failed(cfa);
	frame.cfa = &cfa.value;
	struct uwf_value pc = apply(&frame, &columns[rules->return_column], rules->return_column);
	if (pc.status)
		return failed(pc);
	struct uwf_caller caller = {.status = UWF_CALLER_FOUND};
	uwf_regs_set(&caller.regs, arch->sp_reg, cfa.value);
	for (unsigned reg = 0; reg < arch->dwarf_reg_count; reg++) {
		if (columns[reg].kind == UWF_RULE_UNSPECIFIED && !(arch->preserved_regs >> reg & 1))
			continue;
		struct uwf_value value = apply(&frame, &columns[reg], reg);
		if (!value.status)
			uwf_regs_set(&caller.regs, reg, value.value);
		if (value.status == UWF_VALUE_FAULTS && arch->preserved_regs >> reg & 1) {
			caller.fault_addr = caller.faulting_regs ? caller.fault_addr : value.value;
			caller.faulting_regs |= UINT64_C(1) << reg;
		}
	}
	uwf_regs_set(&caller.regs, arch->pc_reg,
		     pc.value & ~(rules->rules.return_is_signed ? arch->signature_mask : 0));
	return caller;
}

bool uwf_caller_is_false(const struct uwf_arch *arch, const struct uwf_caller *said,
			 const struct uwf_regs *truth, unsigned *reg_out)
{
	const uint64_t groups[] = {UINT64_C(1) << arch->sp_reg, UINT64_C(1) << arch->pc_reg,
				   arch->preserved_regs};
	uint64_t told = (said->regs.known | said->faulting_regs) & truth->known;
	UWF_EACH(group, groups, UWF_COUNT(groups))
		for (uint64_t regs = *group & told; regs; regs &= regs - 1) {
			unsigned reg = (unsigned)__builtin_ctzll(regs);
			if (uwf_caller_has_value(said, reg, truth->value[reg]))
				continue;
			*reg_out = reg;
			return true;
		}
	return false;
}
