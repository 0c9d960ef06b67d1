#include "minimize/trial.h"

#include "corpus/digest.h"

#include <string.h>

void uwf_trials_deinit(struct uwf_trials *trials)
{
	uwf_case_destroy(trials->best);
	uwf_result_deinit(&trials->result);
	uwf_error_destroy(trials->err);
}

bool uwf_trials_try_noting_gap(struct uwf_trials *trials, struct uwf_case *candidate,
			       struct uwf_gap *gap_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *owned = candidate;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	*gap_out = (struct uwf_gap){0};
	if (trials->err || trials->observer->interrupted())
		return false;
	trials->observer->progress("attempts", ++trials->count, 0);
	trials->err = uwf_runner_judge(trials->runner, &candidate, 1, trials->rigor, &result);
	*gap_out = result.gap;
	if (!result.signature || strcmp(result.signature, trials->result.signature) != 0)
		return false;
	uwf_case_destroy(trials->best);
	trials->best = UWF_TAKE(owned);
	struct uwf_result old = trials->result;
	trials->result = result;
	result = old;
	return true;
}

bool uwf_trials_try(struct uwf_trials *trials, struct uwf_case *candidate)
{
	struct uwf_gap gap;
	return uwf_trials_try_noting_gap(trials, candidate, &gap);
}

struct uwf_case *uwf_trials_with_snapshot(const struct uwf_trials *trials,
					  struct uwf_snapshot *snapshot)
{
	uwf_snapshot_seal(snapshot);
	struct uwf_case *candidate = uwf_case_create(snapshot);
	candidate->edits = trials->best->edits;
	uwf_snapshot_unref(snapshot);
	return candidate;
}

bool uwf_trials_are_slow(const struct uwf_trials *trials)
{
	return trials->rigor == UWF_RIGOR_CONFIRM || trials->result.verdict == UWF_VERDICT_HANG;
}
