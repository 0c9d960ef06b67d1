#include "minimize/scrub.h"

#include "core/handler_entry.h"
#include "corpus/digest.h"
#include "minimize/passes.h"

#include <string.h>

/** Records from a later version may hold anything, and no target of this one can read them. */
static bool try_without_unknown_records(struct uwf_trials *trials)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	snapshot->unknown_records.size = layout->unknown_records.size = 0;
	struct uwf_handler_entry entry;
	if (strcmp(uwf_runner_target(trials->runner)->name, UWF_IN_PLACE_TARGET) == 0 &&
	    uwf_handler_entry_find(trials->best->snapshot, &entry))
		uwf_handler_entry_put(&entry, snapshot);
	uwf_layout_seal(layout);
	return uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot));
}

/** Says whether the best case still gives the result in fresh processes. */
static bool run_passes(struct uwf_trials *trials)
{
	// This attempt cannot change a result, so it fails only if the target is not repeatable.
	if (!try_without_unknown_records(trials))
		return false;
	uwf_shrink_memory(trials);
	uwf_shrink_context(trials);
	uwf_shrink_values(trials);
	uwf_shrink_modules(trials);
	trials->rigor = UWF_RIGOR_CONFIRM;
	return uwf_trials_try(trials, uwf_case_derive(trials->best));
}

/** Gives NULL if the target was not repeatable. */
static struct uwf_error *scrub(struct uwf_trials *trials, const struct uwf_case *kase,
			       bool may_hurry, struct uwf_case **scrubbed_out)
{
	trials->best = uwf_case_derive(kase);
	UWF_TRY(uwf_runner_judge(trials->runner, &trials->best, 1, UWF_RIGOR_CONFIRM,
				 &trials->result));
	// A quick attempt takes a slow run for a hang, and would keep a secret for that reason.
	// That cannot happen where a hang is what is wanted, which is also where confirming is
	// slow.
	bool hurries = may_hurry && trials->result.verdict == UWF_VERDICT_HANG;
	trials->rigor = hurries ? UWF_RIGOR_TRIAL : UWF_RIGOR_CONFIRM;
	bool held = run_passes(trials);
	UWF_TRY(UWF_TAKE(trials->err));
	if (trials->observer->interrupted())
		return uwf_error_hint(uwf_error_create("interrupted before all was scrubbed"),
				      "Nothing was written. Run it again.");
	if (!held)
		return NULL;
	*scrubbed_out = UWF_TAKE(trials->best);
	for (size_t i = 0; i < kase->origins.count; i++)
		uwf_origins_add(&(*scrubbed_out)->origins, &kase->origins.items[i]);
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
		UWF_AUTO(uwf_trials_deinit)
		struct uwf_trials trials = {.runner = runner, .observer = observer, .exact = true};
		struct uwf_case *scrubbed = NULL;
		UWF_TRY(scrub(&trials, kase, round == 0, &scrubbed));
		if (!scrubbed)
			continue;
		*verdict_out = trials.result.verdict;
		if (uwf_verdict_is_failure(trials.result.verdict))
			uwf_runner_attach_finding(runner, scrubbed, &trials.result);
		*scrubbed_out = scrubbed;
		return NULL;
	}
	return uwf_error_hint(
		uwf_error_create("the target does not give the same frames and verdict every time"),
		"Scrub with another target, or use 'minimize', which keeps less of the result.");
}
