#include "verdict/tables.h"

#include "core/cause/true_caller.h"
#include "core/view.h"

#include <stdlib.h>

static bool is_saved(const struct uwf_cfi_rule *rule)
{
	return rule->kind == UWF_RULE_AT_OFFSET || rule->kind == UWF_RULE_AT_EXPRESSION;
}

/** Both architectures hand an exception over in DWARF registers 0 and 1, and neither in 4. */
static bool delivers_exceptions(const struct uwf_cfi_rules *rules)
{
	return is_saved(&rules->regs[0]) && is_saved(&rules->regs[1]) && !is_saved(&rules->regs[4]);
}

/** @saver_numbers has, for each register, the last frame so far that had saved it. */
static void describe(struct uwf_table_walk *walk, const struct uwf_unwind_rules *rules,
		     size_t *saver_numbers)
{
	struct uwf_table_frame *frame = &walk->frames[walk->count - 1];
	const struct uwf_cfi_rule *cfa = &rules->rules.cfa;
	frame->base_reg = uwf_rule_base_reg(rules->tables, cfa);
	if (cfa->kind == UWF_RULE_REGISTER)
		frame->cfa_reg = frame->base_reg;
	if (frame->base_reg < UWF_REG_MAX)
		frame->saver_number = saver_numbers[frame->base_reg];
	frame->is_signal_frame = rules->is_signal_frame;
	frame->delivers_exceptions = delivers_exceptions(&rules->rules);
	for (unsigned reg = 0; reg < UWF_REG_MAX; reg++)
		if (rules->tables->arch->preserved_regs >> reg & 1 &&
		    is_saved(&rules->rules.regs[reg]))
			saver_numbers[reg] = walk->count;
}

static enum uwf_table_ending explain_no_rules(const struct uwf_snapshot *view,
					      const struct uwf_table_frame *frame)
{
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(view->layout, uwf_table_frame_addr(frame));
	if (frame->function.size || view->gap->found || !view->layout->placement_count ||
	    (mapping ? mapping->flags & UWF_MAP_LOST : view->layout->partial))
		return UWF_TABLES_ARE_UNKNOWN;
	return mapping && mapping->flags & UWF_MAP_EXEC ? UWF_TABLES_ARE_MISSING
							: UWF_TABLES_LEAD_TO_NO_CODE;
}

static enum uwf_table_ending follow(struct uwf_table_walk *walk, const struct uwf_snapshot *view,
				    bool is_exact)
{
	static const enum uwf_table_ending endings[] = {
		[UWF_CALLER_NONE] = UWF_TABLES_END,
		[UWF_CALLER_UNKNOWN] = UWF_TABLES_ARE_UNKNOWN,
		[UWF_CALLER_FAULTS] = UWF_TABLES_LEAD_TO_FAULT};
	const struct uwf_arch *arch = view->arch;
	size_t saver_numbers[UWF_REG_MAX] = {0};
	struct uwf_regs regs = view->regs;
	struct uwf_snapshot stack = *view;
	stack.gap = NULL;
	for (bool interrupted = is_exact;;) {
		struct uwf_table_frame *frame = UWF_APPEND(walk->frames, walk->count);
		*frame = (struct uwf_table_frame){regs.value[arch->pc_reg],
						  regs.value[arch->sp_reg], interrupted,
						  .cfa_reg = UWF_REG_MAX, .base_reg = UWF_REG_MAX};
		struct uwf_unwind_rules rules;
		bool has_rules = uwf_unwind_rules_find(view, uwf_table_frame_addr(frame), &rules);
		frame->function = rules.function;
		if (!has_rules)
			return explain_no_rules(view, frame);
		describe(walk, &rules, saver_numbers);
		struct uwf_caller caller = uwf_unwind(&rules, &regs, uwf_word_reader_of(&stack));
		if (walk->count == 1)
			walk->caller = caller;
		walk->fault_addr = caller.fault_addr;
		if (caller.status)
			return endings[caller.status];
		regs = caller.regs;
		interrupted = is_exact && rules.is_signal_frame;
		if (walk->count == UWF_FRAMES_MAX || (regs.value[arch->pc_reg] == frame->pc &&
						      regs.value[arch->sp_reg] == frame->sp))
			return UWF_TABLES_LEAD_NOWHERE;
	}
}

void uwf_table_walk_init(struct uwf_table_walk *walk, const struct uwf_snapshot *view,
			 enum uwf_table_lookup lookup)
{
	*walk = (struct uwf_table_walk){.caller.status = UWF_CALLER_UNKNOWN};
	walk->ending = follow(walk, view, lookup == UWF_LOOKUP_EXACT);
}

void uwf_table_walk_deinit(struct uwf_table_walk *walk)
{
	free(walk->frames);
}

/** For a walk whose frames are the true ones up to @index, and whose next is not. */
static struct uwf_table_fault describe_miss(const struct uwf_table_walk *walk,
					    const struct uwf_snapshot *view, size_t index)
{
	const struct uwf_true_frame *truth = &view->true_frames[index + 1];
	struct uwf_table_fault fault = {UWF_TABLES_WRONG, index, view->arch->pc_reg,
					.truth = truth->pc, .missed_index = index + 1};
	if (index + 1 < walk->count) {
		const struct uwf_table_frame *said = &walk->frames[index + 1];
		bool in_sp = said->sp != truth->sp;
		fault.reg = in_sp ? view->arch->sp_reg : view->arch->pc_reg;
		fault.said = in_sp ? said->sp : said->pc;
		fault.truth = in_sp ? truth->sp : truth->pc;
	} else if (walk->ending == UWF_TABLES_LEAD_TO_FAULT) {
		fault.said = walk->fault_addr;
		fault.faults = true;
	} else if (walk->ending == UWF_TABLES_LEAD_NOWHERE && walk->count < UWF_FRAMES_MAX) {
		fault.said = walk->frames[index].pc;
	} else if (walk->ending == UWF_TABLES_ARE_MISSING) {
		fault.kind = UWF_TABLES_MISSING;
	} else {
		// Tables may end a walk on purpose, as at the start of a thread or a coroutine.
		fault = (struct uwf_table_fault){UWF_TABLES_RIGHT, .index = index};
	}
	return fault;
}

struct uwf_table_fault uwf_table_fault_find(const struct uwf_table_walk *walk,
					    const struct uwf_snapshot *view)
{
	struct uwf_table_fault fault = {UWF_TABLES_RIGHT, .index = 0};
	if (!uwf_edits_keep_true_stack(view->edits))
		return fault;
	size_t count = 1;
	while (count < view->true_frame_count && count < walk->count &&
	       walk->frames[count].pc == view->true_frames[count].pc &&
	       walk->frames[count].sp == view->true_frames[count].sp)
		count++;
	fault.index = count - 1;
	if (count < view->true_frame_count)
		fault = describe_miss(walk, view, count - 1);
	else if (walk->count == 1 && walk->ending == UWF_TABLES_ARE_MISSING)
		fault.kind = UWF_TABLES_MISSING;

	struct uwf_true_caller truth;
	unsigned reg;
	const struct uwf_caller *said = &walk->caller;
	if (!fault.index || !uwf_true_caller_find(view, &truth) ||
	    !uwf_caller_is_false(view->arch, said, &truth.regs, &reg))
		return fault;
	// A lost register derails the walk only at a frame whose CFA rests on it.
	const struct uwf_table_frame *last = &walk->frames[fault.index];
	bool derails =
		last->saver_number <= 1 && last->base_reg < UWF_REG_MAX &&
		(fault.kind == UWF_TABLES_WRONG || said->faulting_regs >> last->base_reg & 1) &&
		uwf_regs_has(&truth.regs, last->base_reg) && last->base_reg != view->arch->sp_reg &&
		!uwf_caller_has_value(said, last->base_reg, truth.regs.value[last->base_reg]);
	reg = derails ? last->base_reg : reg;
	bool faults = said->faulting_regs >> reg & 1;
	return (struct uwf_table_fault){UWF_TABLES_WRONG,
					0,
					reg,
					faults ? said->fault_addr : said->regs.value[reg],
					truth.regs.value[reg],
					faults,
					derails ? fault.index + 1 : 0};
}
