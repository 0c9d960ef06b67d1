#include "replay/causes/frame_model.h"

#include "core/cfi/unwind.h"
#include "replay/tables/uncovered.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { UNKNOWN = -1, FUNCTION_MAX_SIZE = 256 << 10, FRAME_MAX_SIZE = 1 << 30 };

struct builder {
	struct uwf_frame_model *model;
	const struct uwf_snapshot *view;
	struct uwf_range function;
	/** For each byte of the function: one more than the index of its instruction, or 0. */
	uint32_t *numbers;
};

static int32_t moved(int32_t distance, int64_t sp_change)
{
	int64_t sum = distance - sp_change;
	return distance == UNKNOWN || sum < 0 || sum > FRAME_MAX_SIZE ? UNKNOWN : (int32_t)sum;
}

static void pop(struct uwf_modelled_instruction *state, const struct uwf_arch *arch, unsigned reg)
{
	if (state->saved_below_cfa[reg] == state->cfa_above_sp)
		state->saved_below_cfa[reg] = 0;
	if (reg == arch->fp_reg)
		state->cfa_above_fp = UNKNOWN;
	state->cfa_above_sp = moved(state->cfa_above_sp, UWF_WORD_SIZE);
}

static void execute(struct uwf_modelled_instruction *state, const struct uwf_arch *arch)
{
	const struct uwf_instruction *instruction = &state->instruction;
	enum uwf_stack_effect effect = instruction->stack_effect;
	bool is_from_fp = effect == UWF_STACK_RESETS || effect == UWF_STACK_LEAVES;
	if (effect == UWF_STACK_LOADS)
		state->cfa_above_sp = UNKNOWN;
	else if (effect == UWF_STACK_SETS_FP)
		state->cfa_above_fp = state->cfa_above_sp;
	else if (effect != UWF_STACK_POPS)
		state->cfa_above_sp = moved(is_from_fp ? state->cfa_above_fp : state->cfa_above_sp,
					    instruction->sp_change);
	if (effect == UWF_STACK_POPS || effect == UWF_STACK_LEAVES)
		pop(state, arch, effect == UWF_STACK_POPS ? instruction->reg : arch->fp_reg);
	if (effect == UWF_STACK_PUSHES && arch->preserved_regs >> instruction->reg & 1 &&
	    !state->saved_below_cfa[instruction->reg] && state->cfa_above_sp != UNKNOWN)
		state->saved_below_cfa[instruction->reg] = state->cfa_above_sp;
}

static void reach(struct builder *builder, struct uwf_modelled_instruction state, uint64_t addr)
{
	struct uwf_frame_model *model = builder->model;
	if (!uwf_range_has(builder->function, addr))
		return;
	uint32_t *number = &builder->numbers[addr - builder->function.start];
	if (*number) {
		model->is_exact &= model->items[*number - 1].cfa_above_sp == state.cfa_above_sp;
		return;
	}
	state.addr = addr;
	*UWF_APPEND(model->items, model->count) = state;
	*number = (uint32_t)model->count;
}

static void compare_with_tables(struct builder *builder, struct uwf_modelled_instruction *item)
{
	const struct uwf_arch *arch = builder->view->arch;
	struct uwf_unwind_rules rules;
	item->has_wrong_cfa = false;
	item->undeclared_regs = 0;
	if (!uwf_unwind_rules_find(builder->view, item->addr, &rules)) {
		builder->model->is_exact = false;
		return;
	}
	const struct uwf_cfi_rule *cfa = &rules.rules.cfa;
	int32_t distance = cfa->reg == arch->sp_reg ? item->cfa_above_sp : item->cfa_above_fp;
	bool is_on_sp = cfa->kind == UWF_RULE_REGISTER && cfa->reg == arch->sp_reg;
	bool is_on_fp = cfa->kind == UWF_RULE_REGISTER && cfa->reg == arch->fp_reg;
	// Tables that still rest on a frame pointer which has been popped are wrong too.
	item->has_wrong_cfa = (is_on_sp || is_on_fp) && distance != cfa->offset &&
			      (distance != UNKNOWN || (is_on_fp && arch->call_push_size));
	builder->model->is_exact &= !is_on_sp || distance != UNKNOWN;
	for (unsigned reg = 0; reg < UWF_REG_MAX; reg++) {
		const struct uwf_cfi_rule *rule = &rules.rules.regs[reg];
		if (item->saved_below_cfa[reg] && (rule->kind != UWF_RULE_AT_OFFSET ||
						   rule->offset != -item->saved_below_cfa[reg]))
			item->undeclared_regs |= UINT64_C(1) << reg;
	}
}

static void follow(struct builder *builder, struct uwf_disassembler *disassembler, size_t index)
{
	struct uwf_modelled_instruction *item = &builder->model->items[index];
	item->instruction = uwf_view_decode(builder->view, disassembler, item->addr);
	compare_with_tables(builder, item);
	struct uwf_modelled_instruction after = *item;
	const struct uwf_instruction *instruction = &after.instruction;
	enum uwf_instruction_kind kind = instruction->kind;
	uint64_t target = after.addr + (uint64_t)instruction->distance;
	after.previous_index = index;
	execute(&after, builder->view->arch);
	bool has_frame = after.cfa_above_sp != (int32_t)builder->view->arch->call_push_size;
	bool calls_itself_inside = kind == UWF_INSTRUCTION_CALL && !instruction->indirect &&
				   target != builder->function.start &&
				   uwf_range_has(builder->function, target);
	if (!instruction->size || calls_itself_inside ||
	    (has_frame && (kind == UWF_INSTRUCTION_RETURN ||
			   (kind == UWF_INSTRUCTION_JUMP && instruction->indirect)))) {
		builder->model->is_exact = false;
		return;
	}
	if (kind != UWF_INSTRUCTION_RETURN && kind != UWF_INSTRUCTION_JUMP && !instruction->traps)
		reach(builder, after, after.addr + instruction->size);
	if ((kind == UWF_INSTRUCTION_JUMP || kind == UWF_INSTRUCTION_BRANCH) &&
	    !instruction->indirect)
		reach(builder, after, target);
}

void uwf_frame_model_init(struct uwf_frame_model *model, const struct uwf_snapshot *view,
			  struct uwf_range function)
{
	*model = (struct uwf_frame_model){0};
	struct uwf_disassembler *disassembler = NULL;
	if (view->arch != uwf_arch_host() || !function.size || function.size > FUNCTION_MAX_SIZE)
		return;
	uwf_error_destroy(uwf_disassembler_create(&disassembler));
	if (!disassembler)
		return;
	UWF_AUTO(uwf_freep) uint32_t *numbers = uwf_alloc(function.size, sizeof(*numbers));
	struct builder builder = {model, view, function, numbers};
	model->is_exact = true;
	reach(&builder,
	      (struct uwf_modelled_instruction){.cfa_above_sp = (int32_t)view->arch->call_push_size,
						.cfa_above_fp = UNKNOWN},
	      function.start);
	for (size_t i = 0; i < model->count; i++)
		follow(&builder, disassembler, i);
	uwf_disassembler_destroy(disassembler);
	// The FDE is of a part of a function, which is entered with a frame.
	if (model->count && model->items[0].has_wrong_cfa) {
		model->count = 0;
		model->is_exact = false;
	}
}

void uwf_frame_model_deinit(struct uwf_frame_model *model)
{
	free(model->items);
}

const struct uwf_modelled_instruction *uwf_frame_model_find(const struct uwf_frame_model *model,
							    uint64_t addr)
{
	return UWF_FIND(item, model->items, model->count,
			addr - item->addr < item->instruction.size);
}

static bool is_lost(const struct uwf_modelled_instruction *item, unsigned reg)
{
	return reg < UWF_REG_MAX ? item->undeclared_regs >> reg & 1 : item->has_wrong_cfa;
}

const struct uwf_modelled_instruction *
uwf_frame_model_culprit(const struct uwf_frame_model *model,
			const struct uwf_modelled_instruction *at, unsigned reg)
{
	if (!at || !is_lost(at, reg))
		return NULL;
	while (at != model->items && is_lost(at, reg))
		at = &model->items[at->previous_index];
	return at;
}

struct uwf_range uwf_frame_model_wrong_range(const struct uwf_frame_model *model)
{
	uint64_t start = UINT64_MAX, end = 0;
	UWF_EACH(item, model->items, model->count) {
		if (!item->has_wrong_cfa)
			continue;
		start = uwf_min(start, item->addr);
		end = uwf_max(end, item->addr + item->instruction.size);
	}
	return uwf_range_between(start, end);
}

static int compare_addrs(const void *left, const void *right)
{
	return uwf_order(((const struct uwf_modelled_instruction *)left)->addr,
			 ((const struct uwf_modelled_instruction *)right)->addr);
}

/** What must be said before @item, when the directives so far describe @before. */
static void put_directives(struct uwf_bytes *text, const struct uwf_snapshot *view,
			   const struct uwf_modelled_instruction *before,
			   const struct uwf_modelled_instruction *item, uint64_t bias)
{
	const struct uwf_arch *arch = view->arch;
	const char *prefix = arch->call_push_size ? "%" : "";
	struct uwf_unwind_rules rules;
	bool starts_row =
		uwf_unwind_rules_find(view, item->addr, &rules) && rules.row.start > before->addr;
	bool is_on_sp = rules.rules.cfa.reg == arch->sp_reg;
	bool is_due =
		starts_row || !before->has_wrong_cfa || item->cfa_above_sp != before->cfa_above_sp;
	if (is_due && (item->has_wrong_cfa || before->has_wrong_cfa)) {
		bool uses_fp = !is_on_sp && item->cfa_above_fp != UNKNOWN;
		uwf_bytes_printf(text, "0x%" PRIx64 " .cfi_def_cfa %s%s, %d\n", item->addr - bias,
				 prefix, arch->reg_names[uses_fp ? arch->fp_reg : arch->sp_reg],
				 uses_fp ? item->cfa_above_fp : item->cfa_above_sp);
	}
	for (unsigned reg = 0; reg < arch->dwarf_reg_count; reg++) {
		int32_t below = item->saved_below_cfa[reg];
		if (below == before->saved_below_cfa[reg] ||
		    !(is_lost(item, reg) || is_lost(before, reg)))
			continue;
		uwf_bytes_printf(text, "0x%" PRIx64 " .cfi_%s %s%s", item->addr - bias,
				 below ? "offset" : "restore", prefix, arch->reg_names[reg]);
		if (below)
			uwf_bytes_printf(text, ", %d", -below);
		uwf_bytes_put_u8(text, '\n');
	}
}

char *uwf_frame_model_directives(const struct uwf_frame_model *model,
				 const struct uwf_snapshot *view, uint64_t bias)
{
	if (!model->is_exact)
		return NULL;
	UWF_AUTO(uwf_freep)
	struct uwf_modelled_instruction *items =
		uwf_alloc_copy(model->items, model->count * sizeof(*items));
	UWF_SORT(items, model->count, compare_addrs);
	struct uwf_bytes text = {0};
	for (size_t i = 1; i < model->count; i++)
		put_directives(&text, view, &items[i - 1], &items[i], bias);
	return text.size ? uwf_bytes_text(&text) : NULL;
}
