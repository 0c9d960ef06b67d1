#include "replay/in_place/confirm.h"

#include "corpus/digest.h"
#include "replay/in_place/sites.h"
#include "verdict/confirm.h"
#include "verdict/judge.h"

#include <string.h>

enum { NEIGHBOURS_MAX = 16 };

void uwf_confirmer_deinit(struct uwf_confirmer *confirmer)
{
	if (confirmer->unwinder)
		uwf_backend_worker.destroy(confirmer->unwinder);
	uwf_copies_deinit(&confirmer->copies);
}

/** Runs with each fill pattern, and gives the verdict and signature that both support. */
static struct uwf_error *judge_in(struct uwf_confirmer *confirmer, struct uwf_copy *copy,
				  const struct uwf_edits *edits, enum uwf_care care,
				  struct uwf_result *result)
{
	const struct uwf_target_spec *spec = confirmer->copies.spec;
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt first = {0};
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt second = {0};
	UWF_TRY(uwf_copy_run(copy, edits, spec, care, uwf_fillers[0], &first));
	if (first.result.verdict != UWF_VERDICT_INCOMPLETE)
		UWF_TRY(uwf_copy_run(copy, edits, spec, care, uwf_fillers[1], &second));
	first.result = uwf_results_combine(
		(struct uwf_result[]){first.result, uwf_result_take(&second.result)});
	if (uwf_verdict_is_failure(first.result.verdict))
		UWF_TRY(uwf_attempt_sign(&first, copy, &confirmer->unwinder));
	uwf_result_deinit(result);
	*result = uwf_result_take(&first.result);
	return NULL;
}

static struct uwf_error *touch(struct uwf_copy *copy, const struct uwf_target_spec *spec,
			       const struct uwf_edits *edits)
{
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	return uwf_copy_run(copy, edits, spec, UWF_CARE_EXACT, 0, &attempt);
}

/** Also runs the case with fewer edits, so that the file has what it takes to minimize it. */
static struct uwf_error *touch_all(struct uwf_copy *copy, const struct uwf_target_spec *spec,
				   const struct uwf_edits *edits)
{
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt whole = {0};
	UWF_TRY(uwf_copy_run(copy, edits, spec, UWF_CARE_PATIENT, 0, &whole));
	UWF_TRY(touch(copy, spec, &(struct uwf_edits){0}));
	for (size_t i = 0; edits->count > 1 && i < uwf_min(edits->count, NEIGHBOURS_MAX); i++) {
		struct uwf_edits fewer = *edits;
		uwf_edits_remove(&fewer, i);
		UWF_TRY(touch(copy, spec, &fewer));
		UWF_TRY(touch(copy, spec, &(struct uwf_edits){1, {edits->items[i]}}));
	}
	return NULL;
}

/** Runs @kase in an empty process that takes each page from @fork, and adds those to the case. */
static struct uwf_error *complete(struct uwf_confirmer *confirmer, struct uwf_copy *fork,
				  struct uwf_case *kase)
{
	struct uwf_copy *copy = NULL;
	uwf_pages_cool(&fork->pages);
	UWF_TRY(uwf_copies_rebuild(&confirmer->copies, fork->snapshot, true, &copy));
	uwf_pages_fetch_from(&copy->pages, fork->sealed ? fork->sealed : fork->sandbox);
	struct uwf_error *err = touch_all(copy, confirmer->copies.spec, &kase->edits);
	copy->pages.source = (struct uwf_process){0};
	UWF_TRY(err);
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(fork->snapshot);
	uwf_memory_add_except(&snapshot->memory, &copy->pages.fetched, (struct uwf_range){0});
	uwf_snapshot_seal(snapshot);
	uwf_snapshot_unref(kase->snapshot);
	kase->snapshot = snapshot;
	return NULL;
}

/** A failure in a fork counts only if the case, as it will be saved, fails by itself too. */
static struct uwf_error *confirm_fork(struct uwf_confirmer *confirmer, struct uwf_copy *fork,
				      struct uwf_case *kase, struct uwf_result *result)
{
	struct uwf_copy *copy = NULL;
	UWF_TRY(complete(confirmer, fork, kase));
	UWF_TRY(uwf_copies_rebuild(&confirmer->copies, kase->snapshot, true, &copy));
	UWF_AUTO(uwf_freep) char *signature = UWF_TAKE(result->signature);
	UWF_TRY(judge_in(confirmer, copy, &kase->edits, UWF_CARE_PATIENT, result));
	if (result->signature && strcmp(result->signature, signature) != 0) {
		uwf_result_deinit(result);
		*result = uwf_judge_ending(UWF_RUN_UNTESTABLE,
					   "it fails in another way outside the program");
	}
	return NULL;
}

struct uwf_error *uwf_confirmer_judge(struct uwf_confirmer *confirmer, struct uwf_case *kase,
				      const struct uwf_handler_entry *entry, enum uwf_rigor rigor,
				      struct uwf_result *result_out)
{
	bool confirms = rigor == UWF_RIGOR_CONFIRMED;
	struct uwf_copy *copy = NULL;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(uwf_copies_get(&confirmer->copies, kase->snapshot, entry, confirms, &copy));
	bool is_fork = copy == uwf_copies_find_fork(&confirmer->copies, entry);
	UWF_TRY(judge_in(confirmer, copy, &kase->edits,
			 confirms ? UWF_CARE_PATIENT : UWF_CARE_EXACT, &result));
	if (is_fork && confirms && uwf_verdict_is_failure(result.verdict))
		UWF_TRY(confirm_fork(confirmer, copy, kase, &result));
	*result_out = uwf_result_take(&result);
	return NULL;
}
