#include "minimize/scrub.h"

#include "core/cause/true_caller.h"
#include "core/handler_entry.h"
#include "corpus/digest.h"
#include "minimize/passes.h"
#include "minimize/private_data.h"
#include "verdict/tables.h"

/** The cause of a fault in tables rests on it. Registers that they get right are left out. */
static void keep_true_caller(const struct uwf_reducer *reducer, struct uwf_snapshot *snapshot)
{
	struct uwf_true_caller truth;
	if (!uwf_cause_is_in_program(&reducer->result.cause) ||
	    !uwf_true_caller_find(reducer->best->snapshot, &truth))
		return;
	struct uwf_snapshot view = *snapshot;
	view.gap = &(struct uwf_gap){0};
	view.edits = &reducer->best->edits;
	UWF_AUTO(uwf_table_walk_deinit) struct uwf_table_walk walk;
	uwf_table_walk_init(&walk, &view, UWF_LOOKUP_EXACT);
	view.unknown_records = reducer->best->snapshot->unknown_records;
	struct uwf_table_fault fault = uwf_table_fault_find(&walk, &view);
	truth.regs.known &= fault.kind == UWF_TABLES_WRONG
				    ? view.arch->preserved_regs & UINT64_C(1) << fault.reg
				    : 0;
	uwf_true_caller_put(&truth, snapshot);
}

/** Records from a later version may hold anything, and no target of this one can read them. */
static bool try_without_unknown_records(struct uwf_reducer *reducer)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	snapshot->unknown_records.size = layout->unknown_records.size = 0;
	struct uwf_handler_entry entry;
	if (uwf_target_runs_recorded_code(uwf_runner_spec(reducer->runner)->name) &&
	    uwf_handler_entry_find(reducer->best->snapshot, &entry))
		uwf_handler_entry_put(&entry, snapshot);
	keep_true_caller(reducer, snapshot);
	uwf_layout_seal(layout);
	return uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, snapshot));
}

/** Says whether the best case still gives the result in fresh processes. */
static bool run_passes(struct uwf_reducer *reducer)
{
	// This attempt cannot change a result, so it fails only if the target is not repeatable.
	if (!try_without_unknown_records(reducer))
		return false;
	uwf_shrink_memory(reducer);
	uwf_shrink_context(reducer);
	uwf_shrink_values(reducer);
	uwf_drop_private_paths(reducer);
	uwf_shrink_modules(reducer);
	reducer->rigor = UWF_RIGOR_CONFIRMED;
	return uwf_reducer_try(reducer, uwf_case_derive(reducer->best));
}

/** Gives NULL if the target was not repeatable. */
static struct uwf_error *scrub(struct uwf_reducer *reducer, const struct uwf_case *kase,
			       bool may_hurry, struct uwf_case **scrubbed_out)
{
	reducer->best = uwf_case_derive(kase);
	UWF_TRY(uwf_reducer_judge(reducer, &reducer->best, UWF_RIGOR_CONFIRMED, &reducer->result));
	// A quick attempt may take a slow run for a hang, and so keep a secret needlessly. Confirm
	// each attempt, unless the verdict is a hang.
	bool hurries = may_hurry && reducer->result.verdict == UWF_VERDICT_HANG;
	reducer->rigor = hurries ? UWF_RIGOR_UNCONFIRMED : UWF_RIGOR_CONFIRMED;
	bool held = run_passes(reducer);
	UWF_TRY(UWF_TAKE(reducer->err));
	if (reducer->observer->interrupted())
		return uwf_error_hint(uwf_error_create("interrupted before all was scrubbed"),
				      "Nothing was written. Run it again.");
	if (!held)
		return NULL;
	*scrubbed_out = UWF_TAKE(reducer->best);
	UWF_EACH(origin, kase->origins.items, kase->origins.count)
		uwf_origins_add(&(*scrubbed_out)->origins, origin);
	return NULL;
}

struct uwf_error *uwf_scrub(struct uwf_runner *runner, const struct uwf_case *kase,
			    const struct uwf_observer *observer, struct uwf_case **scrubbed_out,
			    enum uwf_verdict *verdict_out)
{
	if (kase->snapshot->trace)
		return uwf_error_hint(
			uwf_error_create("a branch trace cannot be scrubbed"),
			"'minimize' keeps only the records or packets that a failure needs.");
	for (int round = 0; round < 2; round++) {
		UWF_AUTO(uwf_reducer_deinit)
		struct uwf_reducer reducer = {
			.runner = runner, .observer = observer, .exact = true};
		struct uwf_case *scrubbed = NULL;
		UWF_TRY(scrub(&reducer, kase, round == 0, &scrubbed));
		if (!scrubbed)
			continue;
		*verdict_out = reducer.result.verdict;
		if (uwf_verdict_is_failure(reducer.result.verdict))
			uwf_runner_attach_finding(runner, scrubbed, &reducer.result);
		*scrubbed_out = scrubbed;
		return NULL;
	}
	return uwf_error_hint(
		uwf_error_create("the target does not give the same frames and verdict every time"),
		"Scrub with another target, or use 'minimize', which keeps less of the result.");
}
