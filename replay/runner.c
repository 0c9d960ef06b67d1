#include "replay/runner.h"

#include "replay/blame.h"
#include "replay/in_place/stage.h"
#include "replay/signature.h"
#include "replay/supervisor.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

// Each fresh worker has a new address space, and collides with a case a few times in 10,000.
enum { SETBACKS_MAX = 8 };

struct uwf_runner {
	struct uwf_supervisor supervisor;
	struct uwf_signer signer;
	struct uwf_target_info target;
	/** Another unwinder, whose opinion says who is to blame for a wrong stack. Made when
	 * needed. */
	struct uwf_runner *reference;
	bool is_reference;
	/** If set, it runs the cases, and of `supervisor` only the spec is used. */
	struct uwf_stage *stage;
	/** The worker is at work on the cases of the next uwf_runner_judge(). */
	bool has_begun;
	/** The same bundled target as built for an emulated architecture. Made when needed. */
	struct uwf_runner *emulated;
};

static struct uwf_error *create_in_place(const struct uwf_target_spec *spec,
					 struct uwf_runner **runner_out)
{
	struct uwf_stage *stage = spec->in_place.stage;
	if (!stage)
		UWF_TRY(uwf_stage_create(spec, &stage));
	struct uwf_runner *runner = *runner_out = uwf_alloc(1, sizeof(*runner));
	runner->stage = stage;
	runner->supervisor.spec = *spec;
	runner->supervisor.plugin.arch = uwf_arch_host();
	runner->target = (struct uwf_target_info){.name = uwf_alloc_string(spec->name),
						  .native = true,
						  .library_path = uwf_alloc_string(""),
						  .build_id = uwf_alloc_string("")};
	return NULL;
}

bool uwf_runner_may_run(const struct uwf_runner *runner, const struct uwf_case *kase)
{
	return !runner->stage || uwf_stage_may_run(runner->stage, kase);
}

struct uwf_error *uwf_runner_create(const struct uwf_target_spec *spec,
				    struct uwf_runner **runner_out)
{
	if (strcmp(spec->name, UWF_IN_PLACE_TARGET) == 0)
		return create_in_place(spec, runner_out);
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = uwf_alloc(1, sizeof(*runner));
	UWF_TRY(uwf_supervisor_init(&runner->supervisor, "worker", spec));
	UWF_TRY(uwf_supervisor_start(&runner->supervisor, NULL, 0));
	const struct uwf_control *control = runner->supervisor.control;
	struct uwf_target_info *target = &runner->target;
	target->name = UWF_CONTROL_TEXT(control->name);
	target->bundled = uwf_bundled_target_find(spec->name);
	target->native = control->native;
	target->flags = control->flags;
	runner->signer.prefix = runner->supervisor.plugin.prefix;
	UWF_AUTO(uwf_freep) char *library_path = UWF_CONTROL_TEXT(control->library_path);
	target->library_path = uwf_emulator_resolve(runner->signer.prefix, library_path);
	target->build_id = uwf_signer_build_id(&runner->signer, target->library_path);
	runner->signer.target_name = target->name;
	runner->signer.glue_path = target->bundled ? runner->supervisor.plugin.path : NULL;
	*runner_out = UWF_TAKE(runner);
	return NULL;
}

void uwf_runner_destroy(struct uwf_runner *runner)
{
	if (!runner)
		return;
	uwf_runner_destroy(runner->reference);
	uwf_runner_destroy(runner->emulated);
	if (!runner->stage)
		uwf_supervisor_deinit(&runner->supervisor);
	else if (!runner->supervisor.spec.in_place.stage)
		uwf_stage_destroy(runner->stage);
	uwf_signer_deinit(&runner->signer);
	free(runner->target.name);
	free(runner->target.library_path);
	free(runner->target.build_id);
	free(runner);
}

const struct uwf_target_info *uwf_runner_target(const struct uwf_runner *runner)
{
	return &runner->target;
}

static const struct uwf_arch *other_build(const struct uwf_runner *runner,
					  const struct uwf_case *kase)
{
	return uwf_plugin_other_build(&runner->supervisor.plugin, &runner->supervisor.spec,
				      kase->snapshot->arch);
}

static const struct uwf_arch *any_other_build(const struct uwf_runner *runner,
					      struct uwf_case *const *cases, size_t count)
{
	const struct uwf_arch *arch = NULL;
	for (size_t i = 0; i < count && !arch; i++)
		arch = other_build(runner, cases[i]);
	return arch;
}

const struct uwf_target_info *uwf_runner_target_for(const struct uwf_runner *runner,
						    const struct uwf_case *kase)
{
	return runner->emulated && other_build(runner, kase) ? &runner->emulated->target
							     : &runner->target;
}

bool uwf_runner_can_run(const struct uwf_runner *runner, const struct uwf_case *kase)
{
	return !runner->target.native || kase->snapshot->arch == runner->supervisor.plugin.arch ||
	       other_build(runner, kase);
}

struct results {
	struct uwf_result *items;
	size_t count;
};

static void results_deinit(struct results *results)
{
	for (size_t i = 0; i < results->count; i++)
		uwf_result_deinit(&results->items[i]);
	free(results->items);
}

/** Appends up to @limit of the results that the worker has left. */
static void collect(const struct uwf_control *control, size_t limit, struct results *results)
{
	struct uwf_reader area = uwf_reader_over(
		control->area, uwf_min(control->results_size, sizeof(control->area)));
	for (struct uwf_record record; limit-- && uwf_record_next(&area, &record);) {
		struct uwf_result result = {0};
		UWF_AUTO(uwf_error_destroyp)
		struct uwf_error *err =
			uwf_record_each(record.body, uwf_result_decode_record, &result);
		if (err || record.tag != UWF_TAG_RESULT) {
			uwf_result_deinit(&result);
			return;
		}
		*UWF_APPEND(results->items, results->count) = result;
	}
}

static struct uwf_error *collision_error(const struct uwf_supervisor *supervisor)
{
	UWF_AUTO(uwf_freep) char *text = UWF_CONTROL_TEXT(supervisor->control->text);
	return uwf_error_hint(
		uwf_error_create("%s", text),
		"Native replay needs address randomization: 'sysctl kernel.randomize_va_space' "
		"must not be 0. A callback target such as libdw maps nothing.");
}

static struct uwf_error *send_jobs(struct uwf_supervisor *supervisor, struct uwf_message request)
{
	if (!supervisor->worker.pid)
		UWF_TRY(uwf_supervisor_start(supervisor, NULL, 0));
	uwf_supervisor_send(supervisor, request);
	return NULL;
}

/** Appends the results that @event brings, for up to @limit jobs. */
static void take_results(const struct uwf_supervisor *supervisor, const struct uwf_event *event,
			 size_t limit, struct results *results)
{
	size_t end = results->count + limit;
	if (event->kind != UWF_EVENT_SCRIBBLED)
		collect(supervisor->control, limit, results);
	// After a scribble, nothing tells which of several jobs was running.
	if (!event->after_target || results->count == end ||
	    (event->kind == UWF_EVENT_SCRIBBLED && limit > 1))
		return;
	struct uwf_result *result = UWF_APPEND(results->items, results->count);
	*result = uwf_supervisor_verdict(supervisor, event);
	result->is_hearsay = true;
}

/** Appends one result for each job of @request, which is sent, whatever becomes of the workers. */
static struct uwf_error *finish_jobs(struct uwf_supervisor *supervisor, struct uwf_message request,
				     struct results *results)
{
	uint32_t end = request.end;
	bool one_by_one = false;
	for (unsigned setbacks = 0; request.first < end;) {
		struct uwf_event event;
		do
			event = uwf_supervisor_wait(supervisor);
		while (event.kind == UWF_EVENT_NONE);
		size_t count_before = results->count;
		take_results(supervisor, &event, request.end - request.first, results);
		request.first += (uint32_t)(results->count - count_before);
		one_by_one |= event.kind == UWF_EVENT_SCRIBBLED;
		request.end = one_by_one ? request.first + 1 : end;

		bool done =
			event.kind == UWF_EVENT_MESSAGE && event.message.type == UWF_MESSAGE_DONE;
		setbacks = results->count == count_before ? setbacks + 1 : 0;
		if (setbacks == SETBACKS_MAX)
			return done && event.message.flags & UWF_DONE_COLLIDED
				       ? collision_error(supervisor)
				       : uwf_supervisor_failure(supervisor, &event);
		if (!done || event.message.flags || setbacks)
			uwf_supervisor_stop(supervisor);
		if (request.first < end)
			UWF_TRY(send_jobs(supervisor, request));
	}
	return NULL;
}

static struct uwf_error *run_fresh(struct uwf_supervisor *supervisor, uint32_t job,
				   struct results *results)
{
	uwf_supervisor_stop(supervisor);
	struct uwf_message request = {UWF_MESSAGE_RUN, UWF_RUN_PATIENT, job, job + 1};
	UWF_TRY(send_jobs(supervisor, request));
	UWF_TRY(finish_jobs(supervisor, request, results));
	assert(results->items);
	struct uwf_result *result = &results->items[results->count - 1];
	if (result->subject && strcmp(result->subject, UWF_SANITIZER_SUBJECT) == 0) {
		uwf_child_drain(&supervisor->worker);
		uwf_blame_take_report(uwf_bytes_text(&supervisor->worker.output), result);
	}
	return NULL;
}

static bool agree_but_for_addr(const struct uwf_result *left, const struct uwf_result *right)
{
	if (left->verdict != right->verdict || left->fault.signal != right->fault.signal ||
	    left->fault.code != right->fault.code || left->frame_count != right->frame_count ||
	    strcmp(left->subject ? left->subject : "", right->subject ? right->subject : "") != 0)
		return false;
	for (size_t i = 0; i < left->frame_count; i++)
		if (left->frames[i].pc != right->frames[i].pc)
			return false;
	return left->verdict == UWF_VERDICT_HANG || !left->site_count || !right->site_count ||
	       left->sites[0].offset == right->sites[0].offset;
}

/** Moves the verdict that the runs with the two fillers support to @result. */
static void reconcile(struct uwf_result pair[2], struct uwf_result *result)
{
	bool agreed =
		agree_but_for_addr(&pair[0], &pair[1]) && pair[0].fault.addr == pair[1].fault.addr;
	size_t chosen = pair[0].verdict != UWF_VERDICT_INCOMPLETE &&
			pair[1].verdict == UWF_VERDICT_INCOMPLETE;
	size_t common = 0;
	while (common < pair[0].frame_count && common < pair[1].frame_count &&
	       pair[0].frames[common].pc == pair[1].frames[common].pc)
		common++;
	uwf_result_deinit(result);
	if (agreed || pair[chosen].verdict == UWF_VERDICT_INCOMPLETE) {
		*result = pair[chosen];
		pair[chosen] = (struct uwf_result){0};
	} else {
		result->verdict = UWF_VERDICT_INCOMPLETE;
		result->frames = UWF_TAKE(pair[0].frames);
		result->detail = uwf_alloc_string(
			"the result depends on bytes or registers that were not captured");
	}
	result->frame_count = common;
}

static struct uwf_error *confirm(struct uwf_supervisor *supervisor, uint32_t index,
				 struct uwf_result *result)
{
	UWF_AUTO(results_deinit) struct results runs = {0};
	UWF_TRY(run_fresh(supervisor, 2 * index, &runs));
	UWF_TRY(run_fresh(supervisor, 2 * index + 1, &runs));
	if (agree_but_for_addr(&runs.items[0], &runs.items[1]) &&
	    runs.items[0].fault.addr != runs.items[1].fault.addr) {
		// An address that changes with the process, and not only with the filler, is the
		// target's own.
		UWF_TRY(run_fresh(supervisor, 2 * index, &runs));
		if (runs.items[2].fault.addr != runs.items[0].fault.addr)
			runs.items[0].fault = runs.items[1].fault =
				(struct uwf_fault){.signal = runs.items[0].fault.signal,
						   .code = runs.items[0].fault.code};
	}
	reconcile(runs.items, result);
	return NULL;
}

/** If a second unwinder goes wrong at the same frame, the tables that both read are the likelier
 * cause. */
static struct uwf_error *assign_blame(struct uwf_runner *runner, struct uwf_case *kase,
				      struct uwf_result *result)
{
	UWF_AUTO(uwf_result_deinit) struct uwf_result opinion = {0};
	bool reads_cfi = runner->target.flags & UWF_TARGET_NEEDS_CFI ||
			 !(runner->target.flags & UWF_TARGET_NEEDS_FRAME_POINTERS);
	if (reads_cfi && !runner->reference) {
		struct uwf_target_spec spec = uwf_target_spec_default(
			strcmp(runner->target.name, "libdw") == 0 ? "libgcc" : "libdw");
		spec.allowed_calls = "all";
		UWF_TRY(uwf_runner_create(&spec, &runner->reference));
		runner->reference->is_reference = true;
	}
	if (reads_cfi)
		UWF_TRY(uwf_runner_judge(runner->reference, &kase, 1, UWF_RIGOR_TRIAL, &opinion));
	uwf_blame_wrong(kase->snapshot, reads_cfi ? &opinion : NULL, result);
	return NULL;
}

static struct uwf_message trial_request(size_t count)
{
	return (struct uwf_message){UWF_MESSAGE_RUN, 0, 0, (uint32_t)(2 * count)};
}

struct uwf_error *uwf_runner_begin(struct uwf_runner *runner, struct uwf_case *const *cases,
				   size_t count)
{
	if (runner->stage)
		return NULL;
	// Cases for two workers are split up when they are judged.
	if (any_other_build(runner, cases, count))
		return NULL;
	UWF_TRY(uwf_deck_fill(&runner->supervisor.deck, cases, count));
	if (count)
		UWF_TRY(send_jobs(&runner->supervisor, trial_request(count)));
	runner->has_begun = true;
	return NULL;
}

static struct uwf_error *judge_here(struct uwf_runner *runner, struct uwf_case *const *cases,
				    size_t count, enum uwf_rigor rigor,
				    struct uwf_result *results_out)
{
	struct uwf_supervisor *supervisor = &runner->supervisor;
	UWF_AUTO(results_deinit) struct results runs = {0};
	UWF_AUTO(results_deinit)
	struct results judged = {uwf_alloc(count, sizeof(*judged.items)), count};
	if (!runner->has_begun)
		UWF_TRY(uwf_runner_begin(runner, cases, count));
	runner->has_begun = false;
	UWF_TRY(finish_jobs(supervisor, trial_request(count), &runs));
	for (size_t i = 0; i < runs.count / 2; i++) {
		struct uwf_result *pair = &runs.items[2 * i], *result = &judged.items[i];
		// A short limit, or a worker's end, may have cut off one run and not the other.
		bool cut_off = pair[0].verdict == UWF_VERDICT_HANG ||
			       pair[1].verdict == UWF_VERDICT_HANG || pair[0].is_hearsay ||
			       pair[1].is_hearsay;
		bool both_failed = uwf_verdict_is_failure(pair[0].verdict) &&
				   pair[0].verdict == pair[1].verdict &&
				   agree_but_for_addr(&pair[0], &pair[1]);
		reconcile(pair, result);
		if (rigor == UWF_RIGOR_CONFIRM && (cut_off || both_failed))
			UWF_TRY(confirm(supervisor, (uint32_t)i, result));
		if (result->verdict == UWF_VERDICT_WRONG && !runner->is_reference &&
		    !cases[i]->snapshot->trace)
			UWF_TRY(assign_blame(runner, cases[i], result));
		if (uwf_verdict_is_failure(result->verdict))
			uwf_signer_sign(&runner->signer, result);
	}
	for (size_t i = 0; i < count; i++)
		results_out[i] = judged.items[i];
	judged.count = 0;
	return NULL;
}

/** Judges those of the cases that are @chosen's to run, and puts their results in their places. */
static struct uwf_error *judge_share(const struct uwf_runner *runner, struct uwf_runner *chosen,
				     struct uwf_case *const *cases, enum uwf_rigor rigor,
				     struct results *all)
{
	UWF_AUTO(uwf_freep)
	struct uwf_case **share = uwf_alloc(all->count, sizeof(struct uwf_case *));
	UWF_AUTO(uwf_freep) struct uwf_result *results = uwf_alloc(all->count, sizeof(*results));
	size_t count = 0;
	for (size_t i = 0; i < all->count; i++)
		if (!other_build(runner, cases[i]) == (chosen == runner))
			share[count++] = cases[i];
	if (count)
		UWF_TRY(judge_here(chosen, share, count, rigor, results));
	for (size_t i = all->count; i--;)
		if (!other_build(runner, cases[i]) == (chosen == runner))
			all->items[i] = results[--count];
	return NULL;
}

struct uwf_error *uwf_runner_judge(struct uwf_runner *runner, struct uwf_case *const *cases,
				   size_t count, enum uwf_rigor rigor,
				   struct uwf_result *results_out)
{
	if (runner->stage)
		return uwf_stage_judge(runner->stage, cases, count, rigor, results_out);
	struct uwf_target_spec spec = runner->supervisor.spec;
	spec.arch = any_other_build(runner, cases, count);
	if (!spec.arch)
		return judge_here(runner, cases, count, rigor, results_out);
	if (!runner->emulated)
		UWF_TRY(uwf_runner_create(&spec, &runner->emulated));
	runner->emulated->is_reference = runner->is_reference;
	UWF_AUTO(results_deinit)
	struct results judged = {uwf_alloc(count, sizeof(*judged.items)), count};
	UWF_TRY(judge_share(runner, runner, cases, rigor, &judged));
	UWF_TRY(judge_share(runner, runner->emulated, cases, rigor, &judged));
	memcpy(results_out, judged.items, count * sizeof(*results_out));
	judged.count = 0;
	return NULL;
}

void uwf_runner_attach_finding(const struct uwf_runner *runner, struct uwf_case *kase,
			       struct uwf_result *result)
{
	struct uwf_finding finding = {
		.target = uwf_alloc_string(runner->target.name),
		.bundled = runner->target.bundled,
		.build_id = uwf_alloc_string(uwf_runner_target_for(runner, kase)->build_id),
		.timeout_ms = runner->supervisor.spec.timeout_ms,
		.memory_limit_size = runner->supervisor.spec.memory_limit_size,
		.stack_budget_size = runner->supervisor.spec.stack_budget_size,
		.stack_choice = runner->supervisor.spec.stack_choice,
		.result = *result,
	};
	*result = (struct uwf_result){0};
	uwf_finding_destroy(kase->finding);
	kase->finding = uwf_alloc_copy(&finding, sizeof(finding));
}
