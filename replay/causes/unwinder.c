#include "replay/causes/unwinder.h"

#include "core/cfi/rules.h"
#include "core/view.h"

enum { RECORDS_MAX = 1024, SAVED_PC_MAX_OFF = 1024 };

bool uwf_evidence_reads_past_page(const struct uwf_evidence *evidence)
{
	const struct uwf_fault *fault = &evidence->result->fault;
	return fault->has_addr && fault->addr % UWF_PAGE_SIZE < 2 * UWF_WORD_SIZE &&
	       !uwf_view_is_mapped(evidence->view, fault->addr) &&
	       uwf_view_is_mapped(evidence->view, uwf_page_floor(fault->addr) - 1);
}

bool uwf_evidence_has_false_frame_pointer(const struct uwf_evidence *evidence)
{
	const struct uwf_fault *fault = &evidence->result->fault;
	uint64_t fp = uwf_snapshot_fp(evidence->view);
	for (size_t i = 0; i < RECORDS_MAX && uwf_view_is_mapped(evidence->view, fp) &&
			   uwf_view_is_mapped(evidence->view, fp + 2 * UWF_WORD_SIZE - 1);
	     i++)
		if (!uwf_view_peek_word(evidence->view, fp, &fp))
			return false;
	// A null pointer of the target's own would look the same as the end of the chain.
	return fp && uwf_evidence_faults_at(evidence, fp) &&
	       (!fault->has_addr || fault->addr - fp < 2 * UWF_WORD_SIZE);
}

/** Whether the target's first false frame is what the frame pointer leads to. */
static bool reports_false_record(const struct uwf_evidence *evidence, size_t index)
{
	const struct uwf_result *result = evidence->result;
	uint64_t fp = uwf_snapshot_fp(evidence->view), pc = 0;
	for (size_t i = 1; i <= index && index < result->frame_count; i++)
		if (!uwf_view_peek_word(evidence->view, fp + UWF_WORD_SIZE, &pc) ||
		    pc != result->frames[i].pc || !uwf_view_peek_word(evidence->view, fp, &fp))
			return false;
	return pc;
}

/** If the rules at pc-1 go astray, as the target may have: the first frame that it lost. Else 0. */
static size_t find_loss_before_pc(const struct uwf_evidence *evidence,
				  const struct uwf_table_walk *exact)
{
	const struct uwf_result *result = evidence->result;
	UWF_AUTO(uwf_table_walk_deinit) struct uwf_table_walk walk;
	uwf_table_walk_init(&walk, evidence->view, UWF_LOOKUP_BEFORE_PC);
	size_t index = 0;
	while (index < uwf_min(walk.count, exact->count) &&
	       walk.frames[index].pc == exact->frames[index].pc)
		index++;
	// The function before may end with the same rules, but the first row is still missed.
	if (index == exact->count &&
	    !UWF_FIND(frame, exact->frames, exact->count,
		      frame->interrupted && frame->pc == frame->function.start))
		return 0;
	size_t lost = uwf_evidence_count_common(evidence, exact);
	lost += lost < exact->count && exact->frames[lost].interrupted;
	// An experiment will tell. Where pc-1 has no rules, a target may report no frame at all, or
	// take the rules of the function before.
	if ((result->frame_count || result->verdict == UWF_VERDICT_WRONG) && lost < exact->count)
		return lost;
	bool fits = walk.ending != UWF_TABLES_ARE_UNKNOWN && lost <= index &&
		    index < exact->count && uwf_evidence_follows(evidence, &walk, index);
	return fits ? index : 0;
}

/** Where the pc of the last interrupted frame before number @index is kept, and its value. */
static bool find_interrupted_pc(const struct uwf_snapshot *view, const struct uwf_table_walk *walk,
				size_t index, struct uwf_edit *place_out)
{
	while (!walk->frames[--index].interrupted)
		continue;
	uint64_t pc = walk->frames[index].pc, word;
	*place_out = uwf_edit_reg(view->arch->pc_reg, pc, UWF_CLASS_MANUAL);
	if (!index)
		return true;
	// An earlier signal has saved it, and its trampoline's sp points to what it saved.
	for (uint64_t off = 0; off < SAVED_PC_MAX_OFF; off += UWF_WORD_SIZE) {
		*place_out = uwf_edit_word(walk->frames[index - 1].sp + off, pc, UWF_CLASS_MANUAL);
		if (uwf_view_peek_word(view, place_out->where, &word) && word == pc)
			return true;
	}
	return false;
}

static struct uwf_error *run_with(const struct uwf_evidence *evidence, struct uwf_edit edit,
				  struct uwf_result *result_out)
{
	struct uwf_case variant = {.snapshot = evidence->snapshot};
	uwf_edits_put(&variant.edits, edit);
	return evidence->experiment.run(evidence->experiment.context, &variant, result_out);
}

/** Runs the target with the interrupted pc moved by @pc, to see if it then finds frame @index. */
static struct uwf_error *finds_lost_frame(const struct uwf_evidence *evidence,
					  const struct uwf_table_walk *exact, size_t index,
					  struct uwf_edit pc, bool *does_out)
{
	UWF_AUTO(uwf_result_deinit) struct uwf_result moved = {0};
	UWF_TRY(run_with(evidence, pc, &moved));
	if (index < moved.frame_count)
		*does_out = moved.frames[index].pc == exact->frames[index].pc;
	else if (moved.frame_count || evidence->result->verdict == UWF_VERDICT_WRONG)
		// It may leave out a frame that has no tables.
		*does_out = moved.frame_count == index && !exact->frames[index].function.size &&
			    moved.verdict == UWF_VERDICT_OK;
	else
		*does_out = moved.verdict != UWF_VERDICT_INCOMPLETE &&
			    !uwf_result_has_signature(&moved, evidence->result->signature);
	if (!*does_out && !evidence->view->gap->found)
		*evidence->view->gap = moved.gap;
	return NULL;
}

/** If @pc is the last byte of a function with several rows: where the second begins. Else 0. */
static uint64_t second_row_if_last(const struct uwf_snapshot *view, uint64_t pc)
{
	struct uwf_cfi cfi;
	struct uwf_cfi_row first;
	if (!uwf_cfi_find(view, pc, &cfi) || uwf_range_has(cfi.function, pc + 1) ||
	    !uwf_cfi_find(view, cfi.function.start, &cfi) ||
	    !uwf_cfi_row_find(view, &cfi, &first) || uwf_range_has(first.range, pc))
		return 0;
	return uwf_range_end(first.range);
}

/** Such a target finds the right rules, and the frame that it lost, if the pc is one byte later. */
static struct uwf_error *looks_up_before_pc(const struct uwf_evidence *evidence,
					    const struct uwf_table_walk *exact, bool *does_out)
{
	size_t index = find_loss_before_pc(evidence, exact);
	bool *has_shown = evidence->experiment.has_shown_before_pc;
	struct uwf_edit pc;
	*does_out = index && find_interrupted_pc(evidence->view, exact, index, &pc);
	if (!*does_out ||
	    (has_shown && *has_shown && evidence->result->verdict == UWF_VERDICT_WRONG))
		return NULL;
	uint64_t interrupted = pc.value++;
	UWF_TRY(finds_lost_frame(evidence, exact, index, pc, does_out));
	// LLVM 22 finds no FDE one byte past a final `ret`. The first row has the rules of a `ret`
	// too.
	if (!*does_out && (pc.value = second_row_if_last(evidence->view, interrupted)))
		UWF_TRY(finds_lost_frame(evidence, exact, index, pc, does_out));
	if (has_shown)
		*has_shown |= *does_out;
	return NULL;
}

static bool rests_on_general_reg(const struct uwf_arch *arch, const struct uwf_table_frame *frame)
{
	return !frame->is_signal_frame && frame->cfa_reg != UWF_REG_MAX &&
	       frame->cfa_reg != arch->sp_reg && frame->cfa_reg != arch->fp_reg;
}

/** Unwinders go wrong on a kind of frame, and seldom on one function. */
static const char *describe_frame(const struct uwf_arch *arch, const struct uwf_table_frame *frame)
{
	if (rests_on_general_reg(arch, frame))
		return "a frame whose CFA rests on a general register";
	if (frame->is_signal_frame)
		return "a signal frame";
	if (frame->cfa_reg == UWF_REG_MAX)
		return "a frame whose CFA is an expression";
	return frame->cfa_reg == arch->sp_reg ? "a frame whose CFA rests on sp"
					      : "a frame whose CFA rests on the frame pointer";
}

static void blame_mistake(const struct uwf_evidence *evidence, const char *key, const char *mistake,
			  struct uwf_cause *cause)
{
	uwf_cause_identify(cause, UWF_BLAME_UNWINDER, "%s %s", evidence->target->name, key);
	cause->text = uwf_alloc_format("%s %s, and %s", uwf_evidence_actor(evidence), mistake,
				       uwf_evidence_failure(evidence));
}

static void blame_at_frame(const struct uwf_evidence *evidence, const struct uwf_table_frame *frame,
			   struct uwf_cause *cause)
{
	const struct uwf_result *result = evidence->result;
	const struct uwf_arch *arch = evidence->view->arch;
	const char *kind = frame ? describe_frame(arch, frame) : "this stack";
	bool has_site = result->verdict == UWF_VERDICT_CRASH;
	uwf_cause_identify(cause, UWF_BLAME_UNWINDER, "%s %s %s", evidence->target->name,
			   has_site ? result->signature : uwf_evidence_failure(evidence),
			   has_site ? "" : kind);
	UWF_AUTO(uwf_freep)
	char *reg = frame && rests_on_general_reg(arch, frame)
			    ? uwf_alloc_format(" (%s)", arch->reg_names[frame->cfa_reg])
			    : NULL;
	cause->text = uwf_alloc_format("%s %s %s %s%s, where the unwind tables are right",
				       uwf_evidence_actor(evidence), uwf_evidence_failure(evidence),
				       frame ? "at" : "on", kind, reg ? reg : "");
}

struct uwf_error *uwf_cause_find_in_neighbour(const struct uwf_evidence *evidence,
					      const struct uwf_table_walk *walk,
					      struct uwf_cause *cause)
{
	// One byte for a lookup at pc-1, and one for taking an FDE's end to be inside it.
	enum { REACH = 2 };
	uint64_t pc = walk->frames[0].pc;
	struct uwf_cfi cfi;
	if (walk->count > 1 ||
	    (walk->ending != UWF_TABLES_ARE_MISSING && walk->ending != UWF_TABLES_END) ||
	    evidence->result->verdict != UWF_VERDICT_CRASH ||
	    strcmp(evidence->target->name, UWF_IN_PLACE_TARGET) == 0 ||
	    !uwf_cfi_find(evidence->view, pc - REACH, &cfi) || uwf_range_has(cfi.function, pc) ||
	    (walk->ending == UWF_TABLES_ARE_MISSING &&
	     uwf_cfi_find(evidence->view, pc + REACH, &cfi)))
		return NULL;
	UWF_AUTO(uwf_result_deinit) struct uwf_result later = {0};
	UWF_TRY(run_with(evidence,
			 uwf_edit_reg(evidence->view->arch->pc_reg, pc + REACH, UWF_CLASS_MANUAL),
			 &later));
	if (later.verdict != UWF_VERDICT_OK)
		return NULL;
	uwf_cause_locate_in_target(cause, evidence);
	blame_mistake(evidence, "function before",
		      "takes the rules of the function before, just past its end", cause);
	return NULL;
}

struct uwf_error *uwf_cause_find_in_unwinder(const struct uwf_evidence *evidence,
					     const struct uwf_table_walk *walk,
					     const struct uwf_table_fault *fault,
					     struct uwf_cause *cause)
{
	const struct uwf_result *result = evidence->result;
	size_t count = uwf_evidence_count_common(evidence, walk);
	// A walk that ends at an outermost frame can hardly have left the true stack on the way.
	bool is_whole = walk->ending == UWF_TABLES_END && !fault->missed_index;
	bool tables_are_right = is_whole || (result->frame_count && count <= fault->index);
	const char *actor = uwf_evidence_actor(evidence);
	bool is_before_pc = false;
	if (tables_are_right ||
	    (result->verdict == UWF_VERDICT_WRONG && (fault->index || !fault->missed_index)))
		UWF_TRY(looks_up_before_pc(evidence, walk, &is_before_pc));
	uwf_cause_locate_in_target(cause, evidence);
	if (is_before_pc) {
		blame_mistake(evidence, "pc-1",
			      "looks up the rules of an interrupted instruction at pc-1, as if it "
			      "were a return address",
			      cause);
	} else if (uwf_evidence_has_false_frame_pointer(evidence) ||
		   (result->verdict == UWF_VERDICT_WRONG &&
		    reports_false_record(evidence, count))) {
		blame_mistake(evidence, "frame pointer", "follows a frame pointer that is not one",
			      cause);
	} else if (tables_are_right && uwf_evidence_reads_past_page(evidence)) {
		blame_mistake(evidence, result->signature, "reads past the end of a readable page",
			      cause);
	} else if (tables_are_right) {
		blame_at_frame(evidence, count ? &walk->frames[count - 1] : NULL, cause);
	} else {
		uwf_cause_identify_by_failure(cause, UWF_BLAME_UNKNOWN, result, UWF_ROLE_NONE);
		cause->text = uwf_alloc_format("%s %s, and the case does not show whether the "
					       "unwind tables are right there",
					       actor, uwf_evidence_failure(evidence));
	}
	return NULL;
}
