#include "replay/in_place/judge.h"

#include "corpus/digest.h"
#include "replay/in_place/sites.h"

#include <string.h>

/** As a pointer, one is not canonical and the other null. */
static const uint8_t fillers[2] = {0xa5, 0x00};

enum { NEIGHBOURS_MAX = 16 };

void uwf_in_place_judge_deinit(struct uwf_in_place_judge *judge)
{
	uwf_runner_destroy(judge->unwinder);
	uwf_copies_deinit(&judge->copies);
}

static bool agree(const struct uwf_attempt *left, const struct uwf_attempt *right)
{
	return left->result.verdict == right->result.verdict && left->site_key == right->site_key &&
	       left->result.fault.signal == right->result.fault.signal &&
	       left->result.fault.addr == right->result.fault.addr;
}

/** Runs with each filler, and gives the signed verdict that both runs support. */
static struct uwf_error *judge_in(struct uwf_in_place_judge *judge, struct uwf_copy *copy,
				  const struct uwf_edits *edits, enum uwf_care care,
				  struct uwf_result *result)
{
	const struct uwf_target_spec *spec = judge->copies.spec;
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt first = {0};
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt second = {0};
	struct uwf_attempt *chosen = &first;
	UWF_TRY(uwf_copy_run(copy, edits, spec, care, fillers[0], &first));
	if (first.result.verdict != UWF_VERDICT_INCOMPLETE) {
		UWF_TRY(uwf_copy_run(copy, edits, spec, care, fillers[1], &second));
		if (second.result.verdict == UWF_VERDICT_INCOMPLETE)
			chosen = &second;
	}
	uwf_result_deinit(result);
	if (chosen->result.verdict != UWF_VERDICT_INCOMPLETE && !agree(&first, &second)) {
		*result = (struct uwf_result){
			.verdict = UWF_VERDICT_INCOMPLETE,
			.detail = uwf_alloc_string(
				"the result depends on bytes or registers that were not captured")};
		return NULL;
	}
	if (uwf_verdict_is_failure(chosen->result.verdict))
		UWF_TRY(uwf_attempt_sign(chosen, copy, &judge->unwinder));
	*result = chosen->result;
	chosen->result = (struct uwf_result){0};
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
static struct uwf_error *complete(struct uwf_in_place_judge *judge, struct uwf_copy *fork,
				  struct uwf_case *kase)
{
	struct uwf_copy *copy = NULL;
	uwf_pages_cool(&fork->pages);
	UWF_TRY(uwf_copies_rebuild(&judge->copies, fork->snapshot, true, &copy));
	copy->pages.source = fork->puppet;
	struct uwf_error *err = touch_all(copy, judge->copies.spec, &kase->edits);
	copy->pages.source = NULL;
	UWF_TRY(err);
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(fork->snapshot);
	uwf_memory_add_except(&snapshot->memory, &copy->pages.fetched, (struct uwf_range){0});
	uwf_snapshot_seal(snapshot);
	uwf_snapshot_unref(kase->snapshot);
	kase->snapshot = snapshot;
	return NULL;
}

/** A failure in a fork counts only if the case, as it will be saved, fails by itself too. */
static struct uwf_error *confirm_fork(struct uwf_in_place_judge *judge, struct uwf_copy *fork,
				      struct uwf_case *kase, struct uwf_result *result)
{
	struct uwf_copy *copy = NULL;
	UWF_TRY(complete(judge, fork, kase));
	UWF_TRY(uwf_copies_rebuild(&judge->copies, kase->snapshot, true, &copy));
	UWF_AUTO(uwf_freep) char *signature = UWF_TAKE(result->signature);
	UWF_TRY(judge_in(judge, copy, &kase->edits, UWF_CARE_PATIENT, result));
	if (result->signature && strcmp(result->signature, signature) != 0) {
		uwf_result_deinit(result);
		*result = (struct uwf_result){
			.verdict = UWF_VERDICT_INCOMPLETE,
			.detail = uwf_alloc_string("it fails in another way outside the program")};
	}
	return NULL;
}

struct uwf_error *uwf_in_place_judge(struct uwf_in_place_judge *judge, struct uwf_case *kase,
				     const struct uwf_handler_entry *entry, enum uwf_rigor rigor,
				     struct uwf_result *result_out)
{
	bool confirms = rigor == UWF_RIGOR_CONFIRM;
	struct uwf_copy *copy = NULL;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(uwf_copies_get(&judge->copies, kase->snapshot, entry, confirms, &copy));
	bool is_fork = copy == uwf_copies_find_fork(&judge->copies, entry);
	UWF_TRY(judge_in(judge, copy, &kase->edits, confirms ? UWF_CARE_PATIENT : UWF_CARE_EXACT,
			 &result));
	if (is_fork && confirms && uwf_verdict_is_failure(result.verdict))
		UWF_TRY(confirm_fork(judge, copy, kase, &result));
	*result_out = result;
	result = (struct uwf_result){0};
	return NULL;
}
