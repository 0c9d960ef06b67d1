#include "replay/in_place/stage.h"

#include "core/pin.h"
#include "core/text.h"
#include "corpus/digest.h"
#include "replay/in_place/errand.h"
#include "replay/in_place/judge.h"
#include "replay/in_place/live_source.h"
#include "replay/in_place/rr_debugger.h"
#include "replay/in_place/sites.h"

#include <stdlib.h>
#include <string.h>

struct base {
	struct uwf_id id;
	struct uwf_snapshot *snapshot;
	enum { UNTRIED, FIT, UNFIT } state;
};

struct uwf_stage {
	struct uwf_target_spec spec;
	struct uwf_in_place_judge judge;
	const struct uwf_stage_source *source;
	/** What has been collected, sorted by id, and the recording that it is of. */
	struct base *bases;
	size_t base_count, fit_count, unfit_count;
	uint64_t run;
	/** The base of the last errand, since when it has been, and for how long it may be. */
	const struct base *turn;
	double turn_started, turn_seconds;
	/** The hashes of the notices that have been given. */
	struct uwf_id_set notices;
	struct uwf_error *failure;
	struct uwf_pin pin;
};

struct uwf_error *uwf_stage_create(const struct uwf_target_spec *spec, struct uwf_stage **stage_out)
{
	if (spec->library || spec->stack_choice)
		return uwf_error_hint(
			uwf_error_create(
				"a handler that runs in place has its own libraries and stack"),
			"Leave out --library and --stack.");
	struct uwf_stage *stage = uwf_alloc(1, sizeof(*stage));
	stage->spec = *spec;
	stage->judge.copies.spec = &stage->spec;
	*stage_out = stage;
	return NULL;
}

void uwf_stage_destroy(struct uwf_stage *stage)
{
	if (!stage)
		return;
	uwf_in_place_judge_deinit(&stage->judge);
	uwf_pin_release(&stage->pin);
	while (stage->base_count)
		uwf_snapshot_unref(stage->bases[--stage->base_count].snapshot);
	free(stage->bases);
	uwf_id_set_clear(&stage->notices, free);
	uwf_error_destroy(stage->failure);
	free(stage);
}

static void add_base(void *context, struct uwf_case *kase)
{
	struct uwf_stage *stage = context;
	*UWF_APPEND(stage->bases, stage->base_count) =
		(struct base){uwf_case_id(kase), uwf_snapshot_ref(kase->snapshot), UNTRIED};
	stage->run = kase->origins.items[0].run;
	stage->source->offer(stage->source->context, kase);
}

static struct uwf_error *add_fork(void *context, struct uwf_case *given, struct uwf_puppet *puppet)
{
	struct uwf_stage *stage = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	UWF_TRY(uwf_copies_add_fork(&stage->judge.copies, kase->snapshot, puppet));
	add_base(stage, UWF_TAKE(kase));
	return NULL;
}

/** The fuzzer, this process and a copy run in turn. rr is bound to the CPU that it recorded on. */
static void share_cpu(struct uwf_stage *stage)
{
	const struct uwf_copies *copies = &stage->judge.copies;
	uwf_pin_beside(&stage->pin, copies->rr ? copies->rr->session.rr.pid : 0);
	for (size_t i = 0; i < copies->fork_count; i++)
		uwf_pin_share(copies->forks[i]->puppet->pid);
}

struct uwf_error *uwf_stage_collect(struct uwf_stage *stage, const struct uwf_stage_source *source,
				    struct uwf_record_end *end_out)
{
	const struct uwf_observer *observer = stage->spec.in_place.observer;
	struct uwf_copies *copies = &stage->judge.copies;
	struct uwf_stage_source relayed = *source;
	relayed.offer = add_base;
	relayed.context = stage;
	stage->source = source;
	*end_out = (struct uwf_record_end){0};
	if (source->trace_path) {
		UWF_TRY(uwf_rr_source_create(source->trace_path, observer, &copies->rr));
		UWF_TRY(uwf_rr_source_collect(copies->rr, &relayed));
	} else {
		UWF_TRY(uwf_live_source_collect(source, observer, add_fork, stage, end_out));
	}
	share_cpu(stage);
	stage->turn_seconds = source->campaign_seconds / (double)(stage->base_count + 1);
	uwf_array_sort(stage->bases, stage->base_count, sizeof(*stage->bases), uwf_id_compare);
	return NULL;
}

bool uwf_stage_may_run(const struct uwf_stage *stage, const struct uwf_case *kase)
{
	// Such a case's code comes from the program or its trace, and never from the case.
	struct uwf_handler_entry entry;
	const struct uwf_copies *copies = &stage->judge.copies;
	if (stage->base_count && uwf_handler_entry_find(kase->snapshot, &entry) &&
	    entry.run == stage->run &&
	    (*entry.trace_path ? !!copies->rr : !!uwf_copies_find_fork(copies, &entry)))
		return true;
	// A campaign does not leave its trace for another.
	return stage->spec.in_place.runs_recorded_code && !stage->base_count;
}

static bool has_handler(const struct uwf_case *kase, struct uwf_handler_entry *entry)
{
	return uwf_handler_entry_find(kase->snapshot, entry) &&
	       kase->snapshot->arch == uwf_arch_host();
}

static struct uwf_error *admit(const struct uwf_stage *stage, const struct uwf_case *kase)
{
	struct uwf_id id = uwf_case_id(kase);
	if (uwf_stage_may_run(stage, kase))
		return NULL;
	return uwf_error_hint(
		uwf_error_create("case %.*s runs the code of the program that it was found in",
				 UWF_ID_SHORT_LENGTH, uwf_id_format(&id).text),
		"If you trust where it came from, add --run-recorded-code. -t TARGET runs another "
		"unwinder on it, and none of its code.");
}

static struct uwf_error *judge_one(struct uwf_stage *stage, struct uwf_case *kase,
				   enum uwf_rigor rigor, struct uwf_result *result)
{
	struct uwf_handler_entry entry;
	if (!has_handler(kase, &entry)) {
		*result = (struct uwf_result){
			.verdict = UWF_VERDICT_INCOMPLETE,
			.detail = uwf_alloc_string("the case has no handler of its own to run")};
		return NULL;
	}
	UWF_TRY(admit(stage, kase));
	struct uwf_error *err = uwf_in_place_judge(&stage->judge, kase, &entry, rigor, result);
	if (!err || !stage->spec.in_place.observer->interrupted())
		return err;
	uwf_error_destroy(err);
	*result = (struct uwf_result){.verdict = UWF_VERDICT_INCOMPLETE,
				      .detail = uwf_alloc_string("the run was interrupted")};
	return NULL;
}

struct uwf_error *uwf_stage_judge(struct uwf_stage *stage, struct uwf_case *const *cases,
				  size_t count, enum uwf_rigor rigor,
				  struct uwf_result *results_out)
{
	for (size_t i = 0; i < count; i++) {
		struct uwf_error *err = judge_one(stage, cases[i], rigor, &results_out[i]);
		while (err && i--) {
			uwf_result_deinit(&results_out[i]);
			results_out[i] = (struct uwf_result){0};
		}
		UWF_TRY(err);
	}
	return NULL;
}

/** Nothing can be learnt from edits where the handler does not return without them. */
static struct uwf_error *try_unedited(struct uwf_stage *stage, struct base *base,
				      struct uwf_copy *copy)
{
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	UWF_TRY(uwf_copy_run(copy, &(struct uwf_edits){0}, &stage->spec, UWF_CARE_PATIENT, 0,
			     &attempt));
	base->state = attempt.finished ? FIT : UNFIT;
	stage->fit_count += attempt.finished;
	stage->unfit_count += !attempt.finished;
	uwf_traps_reset(&copy->traps, copy->puppet);
	if (attempt.finished)
		return NULL;
	if (!attempt.result.detail)
		UWF_TRY(uwf_attempt_sign(&attempt, copy, &stage->judge.unwinder));
	UWF_AUTO(uwf_freep)
	char *text = uwf_alloc_format(
		"leaving out each %s on which %s does not return even with no edits: %s",
		uwf_signal_format(base->snapshot->signal).text, copy->entry.name,
		attempt.result.detail ? attempt.result.detail : attempt.result.signature);
	struct uwf_id hash = uwf_digest(text, strlen(text));
	if (uwf_id_set_note(&stage->notices, &hash))
		stage->spec.in_place.observer->notice("%s", text);
	return NULL;
}

static struct uwf_error *do_errand(struct uwf_stage *stage, struct uwf_errand *errand)
{
	size_t index = uwf_id_search_key(stage->bases, stage->base_count, sizeof(*stage->bases),
					 errand->base_key);
	errand->status = UWF_ERRAND_UNFIT;
	if (index == stage->base_count || stage->bases[index].state == UNFIT)
		return NULL;
	struct base *base = &stage->bases[index];
	struct uwf_handler_entry entry;
	struct uwf_copy *copy = NULL;
	double now = uwf_clock_seconds();
	if (base != stage->turn)
		stage->turn_started = now;
	errand->ends_turn =
		stage->turn_seconds > 0 && now - stage->turn_started > stage->turn_seconds;
	stage->turn = base;
	uwf_handler_entry_find(base->snapshot, &entry);
	UWF_TRY(uwf_copies_get(&stage->judge.copies, base->snapshot, &entry, false, &copy));
	if (base->state == UNTRIED)
		UWF_TRY(try_unedited(stage, base, copy));
	if (base->state == UNFIT)
		return NULL;
	UWF_AUTO(uwf_attempt_deinit) struct uwf_attempt attempt = {0};
	errand->edits.count = uwf_min(errand->edits.count, UWF_EDITS_MAX);
	UWF_TRY(uwf_copy_run(copy, &errand->edits, &stage->spec, UWF_CARE_QUICK, 0, &attempt));
	errand->status = UWF_ERRAND_DONE;
	errand->verdict = attempt.result.verdict;
	errand->signal = attempt.result.fault.signal;
	errand->finished = attempt.finished;
	errand->site_key = attempt.site_key;
	errand->frame_count =
		uwf_copy_survey(copy, &errand->digest, errand->frames, UWF_ERRAND_FRAMES_MAX);
	return NULL;
}

void uwf_stage_serve(struct uwf_stage *stage, struct uwf_control *control)
{
	struct uwf_errand *errand = uwf_errand_of(control);
	if (!stage->failure)
		stage->failure = do_errand(stage, errand);
	if (stage->failure)
		errand->status = UWF_ERRAND_FAILED;
}

struct uwf_error *uwf_stage_take_failure(struct uwf_stage *stage)
{
	if (stage->spec.in_place.observer->interrupted())
		return NULL;
	if (stage->failure || stage->fit_count || !stage->unfit_count)
		return UWF_TAKE(stage->failure);
	return uwf_error_hint(
		uwf_error_create("nothing was tested: no handler returned on its unedited context"),
		"Choose other signals with --signal, or more of them with --max.");
}

struct uwf_error *uwf_stage_debug(struct uwf_stage *stage, const struct uwf_case *kase)
{
	struct uwf_handler_entry entry;
	if (!has_handler(kase, &entry))
		return uwf_error_hint(uwf_error_create("the case has no handler of its own to run"),
				      "Name another target with -t.");
	UWF_TRY(admit(stage, kase));
	if (!*entry.trace_path)
		return uwf_error_hint(
			uwf_error_create("gdb cannot contain the code of a finding from --live"),
			"Record the program with rr and use 'fuzz --rr', or add -t TARGET to debug "
			"another unwinder on this case.");
	UWF_TRY(uwf_copies_open_trace(&stage->judge.copies, &entry));
	stage->spec.in_place.observer->notice(
		"gdb stops at the handler's first instruction, with the edits made. From there on, "
		"system calls are real");
	return uwf_rr_debug(stage->judge.copies.rr, kase, &entry);
}
