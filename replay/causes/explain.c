#include "replay/causes/explain.h"

#include "core/cause/shape.h"
#include "core/view.h"
#include "replay/causes/interrupted.h"
#include "replay/causes/program.h"
#include "replay/causes/unwinder.h"

/** Keeps @fewer in @kase if the failure stays. */
static struct uwf_error *try_edits(struct uwf_experiment experiment, struct uwf_case *kase,
				   const struct uwf_edits *fewer, const struct uwf_result *failure,
				   struct uwf_result *kept)
{
	struct uwf_case variant = {.snapshot = kase->snapshot, .edits = *fewer};
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(experiment.run(experiment.context, &variant, &result));
	if (uwf_result_has_signature(&result, failure->signature) &&
	    result.fault.signal == failure->fault.signal &&
	    uwf_result_shape(&result) == uwf_result_shape(failure)) {
		kase->edits = *fewer;
		uwf_result_deinit(kept);
		*kept = uwf_result_take(&result);
	}
	return NULL;
}

/** Undoes each edit that the failure does not need. If any goes, @kept is the new result. */
static struct uwf_error *undo_idle_edits(struct uwf_experiment experiment, struct uwf_case *kase,
					 const struct uwf_result *failure, struct uwf_result *kept)
{
	if (kase->edits.count)
		UWF_TRY(try_edits(experiment, kase, &(struct uwf_edits){0}, failure, kept));
	// Only the edit of the leading role bears on the cause, so the others need no run.
	for (bool undid = true; undid && kase->edits.count > 1;) {
		size_t count = kase->edits.count;
		struct uwf_edits fewer = kase->edits;
		uwf_edits_drop_from_role(&fewer, kase->snapshot,
					 uwf_edits_role(&fewer, kase->snapshot));
		if (fewer.count)
			UWF_TRY(try_edits(experiment, kase, &fewer, failure, kept));
		undid = kase->edits.count < count;
	}
	return NULL;
}

static void blame_edit(const struct uwf_evidence *evidence, struct uwf_cause *cause)
{
	const struct uwf_result *result = evidence->result;
	enum uwf_edit_role role = uwf_edits_role(evidence->view->edits, evidence->view);
	bool is_of_frames = role <= UWF_ROLE_SIGNAL_FRAME;
	const char *how = "";
	if (is_of_frames && uwf_evidence_reads_past_page(evidence))
		how = ", so it reads past the end of a readable page";
	else if (is_of_frames && role != UWF_ROLE_PC &&
		 uwf_evidence_has_false_frame_pointer(evidence))
		how = ", so it follows a frame pointer that is not one";
	uwf_cause_locate_in_target(cause, evidence);
	uwf_cause_identify_by_failure(cause, UWF_BLAME_EDIT, result, role);
	cause->text =
		uwf_alloc_format("%s trusts %s%s, and %s", uwf_evidence_actor(evidence),
				 uwf_edit_role_describe(role), how, uwf_evidence_failure(evidence));
}

/** For a failure on which neither the stack nor its tables have any bearing. */
static void blame_behaviour(const struct uwf_evidence *evidence, struct uwf_cause *cause)
{
	const struct uwf_result *result = evidence->result;
	uwf_cause_locate_in_target(cause, evidence);
	uwf_cause_identify_by_failure(cause, UWF_BLAME_UNWINDER, result, UWF_ROLE_NONE);
	cause->text = uwf_alloc_format(
		"%s %s on an unedited %s%s%s", uwf_evidence_actor(evidence),
		uwf_evidence_failure(evidence), evidence->view->trace ? "trace" : "context",
		result->detail ? ": " : "", result->detail ? result->detail : "");
}

static struct uwf_error *explain_unedited(const struct uwf_evidence *evidence,
					  struct uwf_cause *cause)
{
	if (evidence->view->trace || !uwf_verdict_may_be_of_tables(evidence->result->verdict)) {
		blame_behaviour(evidence, cause);
		return NULL;
	}
	UWF_AUTO(uwf_table_walk_deinit) struct uwf_table_walk walk;
	uwf_table_walk_init(&walk, evidence->view, UWF_LOOKUP_EXACT);
	struct uwf_table_fault fault = uwf_table_fault_find(&walk, evidence->view);
	UWF_TRY(uwf_cause_find_in_neighbour(evidence, &walk, cause));
	if (cause->id || uwf_cause_find_in_interrupted(evidence, cause) ||
	    uwf_cause_find_in_program(evidence, &walk, &fault, cause))
		return NULL;
	return uwf_cause_find_in_unwinder(evidence, &walk, &fault, cause);
}

struct uwf_error *uwf_cause_explain(const struct uwf_target_info *target,
				    const struct uwf_case *kase, struct uwf_experiment experiment,
				    struct uwf_result *result)
{
	struct uwf_case least = {.snapshot = kase->snapshot, .edits = kase->edits};
	UWF_AUTO(uwf_result_deinit) struct uwf_result kept = {0};
	UWF_TRY(undo_idle_edits(experiment, &least, result, &kept));
	struct uwf_snapshot view;
	uwf_view_init(&view, least.snapshot, &least.edits, 0);
	result->cause_gap = (struct uwf_gap){0};
	view.gap = &result->cause_gap;
	struct uwf_evidence evidence = {target, &view, kept.signature ? &kept : result, experiment,
					least.snapshot};
	uwf_cause_deinit(&result->cause);
	if (least.edits.count)
		blame_edit(&evidence, &result->cause);
	else
		UWF_TRY(explain_unedited(&evidence, &result->cause));
	return NULL;
}

enum uwf_edit_role uwf_cause_role(const struct uwf_result *failure)
{
	if (failure->cause.blame != UWF_BLAME_EDIT)
		return UWF_ROLE_NONE;
	for (enum uwf_edit_role role = UWF_ROLE_NONE + 1; role < UWF_EDIT_ROLE_COUNT; role++) {
		UWF_AUTO(uwf_cause_deinit) struct uwf_cause cause = {0};
		uwf_cause_identify_by_failure(&cause, UWF_BLAME_EDIT, failure, role);
		if (strcmp(cause.id, failure->cause.id) == 0)
			return role;
	}
	return UWF_EDIT_ROLE_COUNT;
}
