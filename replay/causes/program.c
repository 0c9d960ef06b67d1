#include "replay/causes/program.h"

#include "base/text.h"
#include "core/cause/true_caller.h"
#include "corpus/elf/demangle.h"
#include "corpus/elf/symbols.h"
#include "replay/causes/frame_model.h"
#include "replay/tables/uncovered.h"

#include <inttypes.h>

// Beyond the true stack, how many frames are searched for the one whose tables went wrong.
enum { SUSPECTS_MAX = 8 };

/** A frame whose tables are at fault, and the sentence about it so far. */
struct accusation {
	const struct uwf_evidence *evidence;
	const struct uwf_table_frame *frame;
	struct uwf_range function;
	uint64_t addr, bias;
	struct uwf_bytes text;
};

static void accusation_deinit(struct accusation *accusation)
{
	uwf_bytes_deinit(&accusation->text);
}

/** A symbol with no size may be followed by other functions, whose symbols have been stripped. */
static bool may_be_another_function(const struct accusation *accusation,
				    const struct uwf_symbol *symbol)
{
	struct uwf_disassembler *disassembler = NULL;
	if (!accusation->frame->function.size && symbol->range.size == 1)
		uwf_error_destroy(uwf_disassembler_create(&disassembler));
	bool has_ended = disassembler &&
			 uwf_function_ends_before(accusation->evidence->view, disassembler,
						  accusation->function.start, accusation->addr);
	uwf_disassembler_destroy(disassembler);
	return has_ended;
}

/** Identifies and locates @cause, and starts the sentence with the function's name. */
static struct accusation accuse(const struct uwf_evidence *evidence,
				const struct uwf_table_frame *frame, struct uwf_cause *cause)
{
	const struct uwf_snapshot *view = evidence->view;
	uint64_t addr = uwf_table_frame_addr(frame);
	bool has_tables = frame->function.size;
	struct accusation accusation = {
		evidence, frame, has_tables ? frame->function : uwf_uncovered_extent(view, addr),
		.addr = addr};
	const struct uwf_placement *placement = uwf_layout_find_placement(view->layout, addr);
	if (!placement) {
		uwf_cause_identify(cause, UWF_BLAME_NO_TABLES, "generated code");
		uwf_bytes_printf(&accusation.text, "generated code");
		return accusation;
	}
	uint64_t start = accusation.function.start;
	const struct uwf_symbol *symbol = uwf_locate_function(view->layout, start, start);
	accusation.bias = placement->bias;
	cause->module = uwf_alloc_string(uwf_path_name(placement->path));
	cause->path = uwf_alloc_string(placement->path);
	cause->build_id = *placement->build_id ? uwf_alloc_string(placement->build_id) : NULL;
	if (symbol && !may_be_another_function(&accusation, symbol))
		cause->symbol = uwf_alloc_string(symbol->name);
	cause->function_offset = start - placement->bias;
	UWF_FORMAT(place, "%s+0x%" PRIx64, cause->module, cause->function_offset);
	uwf_cause_identify(cause, has_tables ? UWF_BLAME_TABLES : UWF_BLAME_NO_TABLES, "%s %s",
			   cause->module, symbol ? symbol->name : place);
	if (has_tables)
		uwf_cause_add_debug_names(cause, evidence);
	UWF_AUTO(uwf_freep) char *name = uwf_symbol_readable(cause->symbol ? cause->symbol : place);
	uwf_bytes_printf(&accusation.text, cause->symbol ? "`%s`" : "the code at %s", name);
	return accusation;
}

/** What the sweep saw, or else the one instruction. */
static struct uwf_range witnessed_range(const struct accusation *accusation,
					const struct uwf_modelled_instruction *at)
{
	struct uwf_true_caller truth;
	if (uwf_true_caller_find(accusation->evidence->view, &truth) &&
	    uwf_range_has(truth.faulty, accusation->addr))
		return truth.faulty;
	return at ? (struct uwf_range){at->addr, at->instruction.size}
		  : (struct uwf_range){accusation->addr, 1};
}

static bool conclude(struct accusation *accusation, struct uwf_range range, struct uwf_cause *cause)
{
	if (cause->module)
		cause->range = (struct uwf_range){range.start - accusation->bias, range.size};
	uwf_cause_add_debug_names(cause, accusation->evidence);
	cause->text = uwf_alloc_string(uwf_bytes_text(&accusation->text));
	return true;
}

static bool is_table_check(const struct uwf_evidence *evidence)
{
	return strcmp(evidence->target->name, UWF_TABLES_TARGET) == 0;
}

static void put_failure(struct accusation *accusation, const char *link)
{
	if (!is_table_check(accusation->evidence))
		uwf_bytes_printf(&accusation->text, "%s%s", link,
				 uwf_evidence_failure(accusation->evidence));
}

static bool blame_missing(const struct uwf_evidence *evidence, const struct uwf_table_frame *frame,
			  struct uwf_cause *cause)
{
	UWF_AUTO(accusation_deinit) struct accusation accusation = accuse(evidence, frame, cause);
	uwf_bytes_printf(&accusation.text, " has no unwind tables, so %s cannot find its caller",
			 uwf_evidence_actor(evidence));
	put_failure(&accusation, " and ");
	bool is_one_function =
		cause->symbol &&
		uwf_locate(evidence->view->layout, uwf_range_end(accusation.function) - 1).symbol;
	return conclude(&accusation,
			is_one_function ? accusation.function : witnessed_range(&accusation, NULL),
			cause);
}

static bool blame_landing(const struct uwf_evidence *evidence, const struct uwf_table_frame *frame,
			  struct uwf_cause *cause)
{
	UWF_AUTO(accusation_deinit) struct accusation accusation = accuse(evidence, frame, cause);
	uwf_bytes_printf(
		&accusation.text,
		" overwrites its frame with the registers of a landing pad while its tables "
		"still describe its caller, so %s follows a mixture of the two stacks",
		uwf_evidence_actor(evidence));
	put_failure(&accusation, " and ");
	return conclude(&accusation, witnessed_range(&accusation, NULL), cause);
}

static void put_culprit(struct accusation *accusation, const struct uwf_frame_model *model,
			const struct uwf_modelled_instruction *culprit)
{
	const struct uwf_instruction *instruction = &culprit->instruction;
	const char *reg = accusation->evidence->view->arch->reg_names[instruction->reg];
	struct uwf_bytes *text = &accusation->text;
	enum uwf_stack_effect effect = instruction->stack_effect;
	if (effect == UWF_STACK_PUSHES || effect == UWF_STACK_POPS)
		uwf_bytes_printf(text, " %s %s", effect == UWF_STACK_POPS ? "pops" : "pushes", reg);
	else if (effect == UWF_STACK_ADJUSTS)
		uwf_bytes_printf(text, " moves sp by %d bytes%s", instruction->sp_change,
				 model->is_exact ? "" : ", perhaps many times,");
	else
		uwf_bytes_printf(text, " changes sp");
	uwf_bytes_printf(text, " at +0x%" PRIx64, culprit->addr - accusation->function.start);
}

/** @culprit may be NULL. */
static void put_accusation(struct accusation *accusation, const struct uwf_frame_model *model,
			   const struct uwf_modelled_instruction *culprit)
{
	if (culprit && culprit->instruction.stack_effect) {
		put_culprit(accusation, model, culprit);
		uwf_bytes_printf(&accusation->text, " and its tables do not say so");
	} else {
		uwf_bytes_printf(&accusation->text, " has wrong unwind tables");
	}
}

/** Such as "sp+16". */
static void put_stack_addr(struct accusation *accusation, uint64_t addr)
{
	int64_t distance = (int64_t)(addr - accusation->frame->sp);
	if (distance == (int32_t)distance)
		uwf_bytes_printf(&accusation->text, "sp%+" PRId64, distance);
	else
		uwf_bytes_printf(&accusation->text, "0x%" PRIx64, addr);
}

static void put_difference(struct accusation *accusation, const struct uwf_table_fault *fault)
{
	const struct uwf_arch *arch = accusation->evidence->view->arch;
	struct uwf_bytes *text = &accusation->text;
	uwf_bytes_printf(text, ": at +0x%" PRIx64 " they ",
			 accusation->frame->pc - accusation->function.start);
	if (fault->faults) {
		uwf_bytes_printf(text, "read the unmapped address 0x%" PRIx64, fault->said);
	} else if (fault->reg == arch->sp_reg) {
		uwf_bytes_printf(text, "put the CFA at ");
		put_stack_addr(accusation, fault->said);
		uwf_bytes_printf(text, " where it is at ");
		put_stack_addr(accusation, fault->truth);
	} else {
		bool is_pc = fault->reg == arch->pc_reg;
		uwf_bytes_printf(text, "give the %s%s as 0x%" PRIx64 " where it is 0x%" PRIx64,
				 is_pc ? "return address" : "caller's ",
				 is_pc ? "" : arch->reg_names[fault->reg], fault->said,
				 fault->truth);
	}
}

static void put_consequence(struct accusation *accusation, const struct uwf_table_fault *fault,
			    const struct uwf_modelled_instruction *at)
{
	const struct uwf_arch *arch = accusation->evidence->view->arch;
	const char *actor = uwf_evidence_actor(accusation->evidence);
	struct uwf_bytes *text = &accusation->text;
	if (!fault->missed_index && fault->faults && !is_table_check(accusation->evidence)) {
		uwf_bytes_printf(text, ", so %s, which needs that register, %s", actor,
				 uwf_evidence_failure(accusation->evidence));
		return;
	}
	if (!fault->missed_index) {
		uwf_bytes_printf(text,
				 ", though no caller's CFA rests on that here, so the walk is "
				 "not hurt");
		return;
	}
	uint64_t below_cfa = fault->truth - fault->said + arch->call_push_size;
	const int32_t *slot = UWF_FIND(saved, at ? at->saved_below_cfa : NULL,
				       at && fault->reg == arch->sp_reg ? UWF_REG_MAX : 0,
				       *saved && (uint64_t)*saved == below_cfa);
	if (slot)
		uwf_bytes_printf(text, ", so %s takes the saved %s for a return address", actor,
				 arch->reg_names[slot - at->saved_below_cfa]);
	else
		uwf_bytes_printf(text, ", so %s loses the stack at frame #%zu", actor,
				 fault->missed_index);
	if (accusation->evidence->result->verdict != UWF_VERDICT_WRONG)
		put_failure(accusation, " and ");
}

/** GCC's rules for a realigned frame find the saved registers through the frame pointer. */
static bool has_restored_fp_early(const struct uwf_snapshot *view,
				  const struct uwf_table_frame *frame, unsigned reg)
{
	const struct uwf_arch *arch = view->arch;
	struct uwf_unwind_rules rules;
	struct uwf_true_caller truth;
	return frame->pc == uwf_snapshot_pc(view) && uwf_true_caller_find(view, &truth) &&
	       uwf_regs_has(&truth.regs, arch->fp_reg) &&
	       truth.regs.value[arch->fp_reg] == uwf_snapshot_fp(view) &&
	       uwf_unwind_rules_find(view, frame->pc, &rules) &&
	       rules.rules.regs[reg].kind == UWF_RULE_AT_EXPRESSION &&
	       uwf_rule_base_reg(view, &rules.rules.regs[reg]) == arch->fp_reg;
}

static bool blame_wrong(const struct uwf_evidence *evidence, const struct uwf_table_frame *frame,
			const struct uwf_table_fault *fault, struct uwf_cause *cause)
{
	if (frame->delivers_exceptions)
		return blame_landing(evidence, frame, cause);
	UWF_AUTO(accusation_deinit) struct accusation accusation = accuse(evidence, frame, cause);
	UWF_AUTO(uwf_frame_model_deinit) struct uwf_frame_model model;
	uwf_frame_model_init(&model, evidence->view, frame->function);
	const struct uwf_modelled_instruction *at = uwf_frame_model_find(&model, accusation.addr);
	bool is_of_reg = evidence->view->arch->preserved_regs >> fault->reg & 1;
	const struct uwf_modelled_instruction *culprit =
		uwf_frame_model_culprit(&model, at, is_of_reg ? fault->reg : UWF_REG_MAX);
	if (is_of_reg && has_restored_fp_early(evidence->view, frame, fault->reg))
		uwf_bytes_printf(
			&accusation.text,
			" has restored %s, through which its tables still find the saved registers",
			evidence->view->arch->reg_names[evidence->view->arch->fp_reg]);
	else
		put_accusation(&accusation, &model, culprit);
	put_difference(&accusation, fault);
	put_consequence(&accusation, fault, model.is_exact ? at : NULL);
	struct uwf_range range = witnessed_range(&accusation, at);
	struct uwf_range whole = uwf_frame_model_wrong_range(&model);
	if (model.is_exact && culprit) {
		range = uwf_range_covers(whole, range.start, range.size) ? whole : range;
		cause->directives =
			uwf_frame_model_directives(&model, evidence->view, accusation.bias);
	}
	return conclude(&accusation, range, cause);
}

/** Whether the function's own instructions put the CFA elsewhere than its tables do. */
static bool contradicts_its_code(const struct uwf_evidence *evidence,
				 const struct uwf_table_walk *walk, size_t index,
				 struct uwf_table_fault *fault_out)
{
	const struct uwf_table_frame *frame = &walk->frames[index];
	UWF_AUTO(uwf_frame_model_deinit) struct uwf_frame_model model;
	uwf_frame_model_init(&model, evidence->view, frame->function);
	const struct uwf_modelled_instruction *at =
		uwf_frame_model_find(&model, uwf_table_frame_addr(frame));
	if (!model.is_exact || !at || !at->has_wrong_cfa || at->cfa_above_sp < 0)
		return false;
	bool faults = index + 1 == walk->count;
	*fault_out = (struct uwf_table_fault){UWF_TABLES_WRONG,
					      index,
					      evidence->view->arch->sp_reg,
					      faults ? walk->fault_addr : frame[1].sp,
					      frame->sp + (uint64_t)at->cfa_above_sp,
					      faults,
					      index + 1};
	return true;
}

/** For a @frame that loses @reg, on which the CFA of a caller rests. */
static bool blame_lost_register(const struct uwf_evidence *evidence,
				const struct uwf_table_frame *frame, unsigned reg,
				struct uwf_cause *cause)
{
	if (frame->delivers_exceptions)
		return blame_landing(evidence, frame, cause);
	UWF_AUTO(accusation_deinit) struct accusation accusation = accuse(evidence, frame, cause);
	UWF_AUTO(uwf_frame_model_deinit) struct uwf_frame_model model;
	uwf_frame_model_init(&model, evidence->view, frame->function);
	const struct uwf_modelled_instruction *at = uwf_frame_model_find(&model, accusation.addr);
	const struct uwf_modelled_instruction *culprit = uwf_frame_model_culprit(&model, at, reg);
	put_accusation(&accusation, &model, culprit);
	uwf_bytes_printf(&accusation.text,
			 ": at +0x%" PRIx64 " they lose %s, on which a caller's CFA rests, so %s "
			 "loses the stack",
			 frame->pc - accusation.function.start,
			 evidence->view->arch->reg_names[reg], uwf_evidence_actor(evidence));
	if (evidence->result->verdict != UWF_VERDICT_WRONG)
		put_failure(&accusation, " and ");
	if (culprit)
		cause->directives =
			uwf_frame_model_directives(&model, evidence->view, accusation.bias);
	return conclude(&accusation, witnessed_range(&accusation, at), cause);
}

/** What the instructions of a frame's function say of its tables there. Zero if they say nothing.
 */
struct testimony {
	bool has_right_cfa, has_wrong_cfa;
	uint64_t undeclared_regs;
};

static struct testimony examine(const struct uwf_evidence *evidence,
				const struct uwf_table_frame *frame)
{
	UWF_AUTO(uwf_frame_model_deinit) struct uwf_frame_model model;
	uwf_frame_model_init(&model, evidence->view, frame->function);
	const struct uwf_modelled_instruction *at =
		uwf_frame_model_find(&model, uwf_table_frame_addr(frame));
	if (!at)
		return (struct testimony){0};
	return (struct testimony){!at->has_wrong_cfa &&
					  frame->cfa_reg == evidence->view->arch->fp_reg,
				  at->has_wrong_cfa, at->undeclared_regs};
}

/** Whether the CFA of frame @index rests on a register that its callees' tables must give back. */
static bool depends_on_callees(const struct uwf_evidence *evidence,
			       const struct uwf_table_walk *walk, size_t index)
{
	const struct uwf_table_frame *frame = &walk->frames[index];
	const struct uwf_arch *arch = evidence->view->arch;
	return !frame->interrupted && frame->cfa_reg < UWF_REG_MAX &&
	       frame->cfa_reg != arch->sp_reg && arch->preserved_regs >> frame->cfa_reg & 1;
}

/** For such a frame, whose CFA came out wrong. Returns false if no callee is shown to be at fault.
 */
static bool blame_callee(const struct uwf_evidence *evidence, const struct uwf_table_walk *walk,
			 size_t index, bool is_sure_of_cfa, struct uwf_cause *cause)
{
	const struct uwf_table_frame *frame = &walk->frames[index];
	// What was lost further in is made good by the frame that had saved the register.
	size_t first = frame->saver_number ? frame->saver_number - 1 : 0;
	for (size_t i = index; i-- > first && index - i <= SUSPECTS_MAX;)
		if (examine(evidence, &walk->frames[i]).undeclared_regs >> frame->cfa_reg & 1)
			return blame_lost_register(evidence, &walk->frames[i], frame->cfa_reg,
						   cause);
	bool has_one_suspect = first + 1 == index || walk->frames[first].delivers_exceptions;
	return is_sure_of_cfa && has_one_suspect && examine(evidence, frame).has_right_cfa &&
	       blame_lost_register(evidence, &walk->frames[first], frame->cfa_reg, cause);
}

/** The walk leaves the true stack at this frame, whose own tables may yet be right. */
static bool blame_frame_or_callee(const struct uwf_evidence *evidence,
				  const struct uwf_table_walk *walk,
				  const struct uwf_table_fault *fault, struct uwf_cause *cause)
{
	const struct uwf_table_frame *frame = &walk->frames[fault->index];
	bool is_of_cfa = fault->faults || fault->reg == evidence->view->arch->sp_reg;
	// A sweep has compared the registers that the innermost function gives back.
	bool are_callees_right = fault->index == 1 &&
				 uwf_true_caller_find(evidence->view, &(struct uwf_true_caller){0});
	if (is_of_cfa && !are_callees_right && !frame->delivers_exceptions &&
	    depends_on_callees(evidence, walk, fault->index) &&
	    !examine(evidence, frame).has_wrong_cfa)
		return blame_callee(evidence, walk, fault->index, true, cause);
	return blame_wrong(evidence, frame, fault, cause);
}

/** For a walk that goes astray somewhere from frame @first on, where the truth is not known. */
static bool search_beyond_truth(const struct uwf_evidence *evidence,
				const struct uwf_table_walk *walk, size_t first,
				struct uwf_cause *cause)
{
	for (size_t i = uwf_max(first, walk->count - uwf_min(walk->count, SUSPECTS_MAX));
	     i < walk->count && walk->frames[i].function.size; i++) {
		struct uwf_table_fault fault;
		if (contradicts_its_code(evidence, walk, i, &fault))
			return blame_wrong(evidence, &walk->frames[i], &fault, cause);
	}
	UWF_EACH(frame, walk->frames, walk->count) {
		const struct uwf_table_frame *saver =
			frame->saver_number ? &walk->frames[frame->saver_number - 1] : NULL;
		if (saver && saver->delivers_exceptions)
			return blame_landing(evidence, saver, cause);
	}
	size_t astray = walk->count - 1 - (walk->ending == UWF_TABLES_LEAD_TO_NO_CODE);
	if (depends_on_callees(evidence, walk, astray) &&
	    blame_callee(evidence, walk, astray, false, cause))
		return true;
	const struct uwf_table_frame *last = &walk->frames[first];
	return last->delivers_exceptions && blame_landing(evidence, last, cause);
}

bool uwf_cause_find_in_program(const struct uwf_evidence *evidence,
			       const struct uwf_table_walk *walk,
			       const struct uwf_table_fault *fault, struct uwf_cause *cause)
{
	const struct uwf_table_frame *frame = &walk->frames[fault->index];
	uint32_t needs =
		evidence->target->flags & (UWF_TARGET_NEEDS_CFI | UWF_TARGET_NEEDS_FRAME_POINTERS);
	if (needs == UWF_TARGET_NEEDS_FRAME_POINTERS)
		return false;
	const struct uwf_result *result = evidence->result;
	bool faults_at_slot = fault->faults && !fault->missed_index &&
			      (result->verdict == UWF_VERDICT_WRONG
				       ? result->frame_count == 1
				       : result->verdict == UWF_VERDICT_CRASH &&
						 uwf_evidence_faults_at(evidence, fault->said));
	if (fault->kind &&
	    (is_table_check(evidence) || faults_at_slot ||
	     (fault->missed_index && uwf_evidence_follows(evidence, walk, fault->missed_index))))
		return fault->kind == UWF_TABLES_MISSING
			       ? blame_missing(evidence, frame, cause)
			       : blame_frame_or_callee(evidence, walk, fault, cause);
	if (fault->missed_index || walk->ending == UWF_TABLES_END ||
	    walk->ending == UWF_TABLES_ARE_UNKNOWN ||
	    evidence->result->verdict == UWF_VERDICT_WRONG)
		return false;
	size_t good_count = walk->count - (walk->ending == UWF_TABLES_LEAD_TO_NO_CODE);
	if (!good_count || !uwf_evidence_follows(evidence, walk, good_count))
		return false;
	if (search_beyond_truth(evidence, walk, fault->index, cause))
		return true;
	// A false return address may happen to point at code, which the last frame's cannot be.
	return walk->ending == UWF_TABLES_ARE_MISSING && fault->index + 1 == walk->count &&
	       blame_missing(evidence, frame, cause);
}
