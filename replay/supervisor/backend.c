#include "replay/backend.h"

#include "replay/supervisor/command.h"
#include "replay/supervisor/debugger.h"
#include "replay/symbolizer.h"
#include "verdict/blame.h"
#include "verdict/confirm.h"
#include "verdict/signature.h"
#include "verdict/tested.h"

#include <assert.h>
#include <stdlib.h>

// Each fresh worker has a new address space, and collides with a case a few times in 10,000.
enum { SETBACKS_MAX = 8 };

struct worker_runner {
	struct uwf_runner base;
	struct uwf_plugin plugin;
	struct uwf_supervisor supervisor;
	struct uwf_symbolizer symbolizer;
	/** The worker is already running the cases that will be judged next. */
	bool has_begun;
	/** The signatures of the unsafe calls that fresh processes have repeated. */
	struct uwf_strings confirmed_calls;
	/** The same bundled target as built for an emulated architecture. Made when needed. */
	struct uwf_runner *emulated;
};

static struct worker_runner *own(const struct uwf_runner *runner)
{
	return (struct worker_runner *)runner;
}

static bool claims(const char *name)
{
	return strcmp(name, UWF_IN_PLACE_TARGET) != 0;
}

static void destroy(struct uwf_runner *base)
{
	struct worker_runner *runner = own(base);
	if (runner->emulated)
		destroy(runner->emulated);
	uwf_supervisor_deinit(&runner->supervisor);
	uwf_plugin_deinit(&runner->plugin);
	uwf_symbolizer_deinit(&runner->symbolizer);
	uwf_strings_deinit(&runner->confirmed_calls);
	uwf_target_info_deinit(&base->target);
	free(runner);
}

UWF_DEFINE_AUTO(struct uwf_runner, destroy)

static struct uwf_error *create(const struct uwf_target_spec *spec, struct uwf_runner **runner_out)
{
	UWF_AUTO(destroyp) struct uwf_runner *base = uwf_alloc(1, sizeof(struct worker_runner));
	struct worker_runner *runner = own(base);
	*base = (struct uwf_runner){.backend = &uwf_backend_worker, .spec = *spec};
	UWF_TRY(uwf_supervisor_init(&runner->supervisor, spec));
	UWF_TRY(uwf_plugin_init(&runner->plugin, spec));
	UWF_TRY(uwf_command_start_worker(&runner->plugin, &runner->supervisor));

	const struct uwf_control *control = runner->supervisor.control;
	struct uwf_target_info *target = &base->target;
	target->name = UWF_CONTROL_TEXT(control->name);
	target->bundled = uwf_bundled_target_find(spec->name);
	target->native = control->native;
	target->flags = control->flags;
	runner->symbolizer.prefix = runner->plugin.prefix;
	runner->symbolizer.glue_path = target->bundled ? runner->plugin.path : NULL;
	UWF_AUTO(uwf_freep) char *library_path = UWF_CONTROL_TEXT(control->library_path);
	target->library_path = uwf_emulator_resolve(runner->plugin.prefix, library_path);
	target->build_id = uwf_symbolizer_build_id(&runner->symbolizer, target->library_path);
	*runner_out = UWF_TAKE(base);
	return NULL;
}

/** The emulated architecture whose build must run one of @cases, or NULL. */
static const struct uwf_arch *other_build(const struct uwf_runner *runner,
					  const struct uwf_case *const *cases, size_t count)
{
	const struct uwf_arch *arch = NULL;
	for (size_t i = 0; i < count && !arch; i++)
		arch = uwf_plugin_other_build(&own(runner)->plugin, &runner->spec,
					      cases[i]->snapshot->arch);
	return arch;
}

static const struct uwf_target_info *target_for(const struct uwf_runner *runner,
						const struct uwf_case *kase)
{
	const struct uwf_runner *emulated = own(runner)->emulated;
	return emulated && other_build(runner, &kase, 1) ? &emulated->target : &runner->target;
}

static bool can_run(const struct uwf_runner *runner, const struct uwf_case *kase)
{
	return !runner->target.native || kase->snapshot->arch == own(runner)->plugin.arch ||
	       other_build(runner, &kase, 1);
}

static struct uwf_error *collision_error(const struct uwf_supervisor *supervisor)
{
	UWF_AUTO(uwf_freep) char *text = UWF_CONTROL_TEXT(supervisor->control->text);
	return uwf_error_hint(
		uwf_error_create("%s", text),
		"Native replay needs address randomization: 'sysctl kernel.randomize_va_space' "
		"must not be 0. A callback target such as libdw maps nothing.");
}

static struct uwf_error *send_jobs(struct worker_runner *runner, struct uwf_message request)
{
	if (!runner->supervisor.worker.pid)
		UWF_TRY(uwf_command_start_worker(&runner->plugin, &runner->supervisor));
	uwf_supervisor_send(&runner->supervisor, request);
	return NULL;
}

/** Appends the results that @event brings, for up to @limit jobs. */
static void take_results(const struct uwf_supervisor *supervisor,
			 const struct uwf_worker_event *event, size_t limit,
			 struct uwf_results *results)
{
	size_t end = results->count + limit;
	if (event->kind != UWF_WORKER_OVERWRITTEN)
		uwf_control_take_results(supervisor->control, limit, results);
	// Once the control block is overwritten, nothing tells which of several jobs was running.
	if (!event->after_target || results->count == end ||
	    (event->kind == UWF_WORKER_OVERWRITTEN && limit > 1))
		return;
	struct uwf_result *result = UWF_APPEND(results->items, results->count);
	*result = uwf_supervisor_verdict(supervisor, event);
	result->ended_worker = true;
}

/** Appends one result for each job of @request, which is sent, whatever becomes of the workers. */
static struct uwf_error *finish_jobs(struct worker_runner *runner, struct uwf_message request,
				     struct uwf_results *results)
{
	struct uwf_supervisor *supervisor = &runner->supervisor;
	uint32_t end = request.end;
	bool one_by_one = false;
	for (unsigned setbacks = 0; request.first < end;) {
		struct uwf_worker_event event = uwf_supervisor_await(supervisor);
		size_t count_before = results->count;
		take_results(supervisor, &event, request.end - request.first, results);
		request.first += (uint32_t)(results->count - count_before);
		one_by_one |= event.kind == UWF_WORKER_OVERWRITTEN;
		request.end = one_by_one ? request.first + 1 : end;

		bool done =
			event.kind == UWF_WORKER_MESSAGE && event.message.type == UWF_MESSAGE_DONE;
		setbacks = results->count == count_before ? setbacks + 1 : 0;
		if (setbacks == SETBACKS_MAX)
			return done && event.message.flags & UWF_DONE_COLLIDED
				       ? collision_error(supervisor)
				       : uwf_supervisor_failure(supervisor, &event);
		if (!done || event.message.flags || setbacks)
			uwf_supervisor_stop(supervisor);
		if (request.first < end)
			UWF_TRY(send_jobs(runner, request));
	}
	return NULL;
}

struct rerun {
	struct worker_runner *runner;
	uint32_t case_index;
};

static struct uwf_error *run_fresh(void *context, unsigned filler_index,
				   struct uwf_result *result_out)
{
	const struct rerun *rerun = context;
	struct uwf_supervisor *supervisor = &rerun->runner->supervisor;
	uint32_t job = 2 * rerun->case_index + filler_index;
	struct uwf_message request = {UWF_MESSAGE_RUN, UWF_RUN_PATIENT, job, job + 1};
	UWF_AUTO(uwf_results_deinit) struct uwf_results results = {0};
	uwf_supervisor_stop(supervisor);
	UWF_TRY(send_jobs(rerun->runner, request));
	UWF_TRY(finish_jobs(rerun->runner, request, &results));
	assert(results.items);
	*result_out = uwf_result_take(results.items);
	if (result_out->subject && strcmp(result_out->subject, UWF_SANITIZER_SUBJECT) == 0) {
		uwf_child_drain(&supervisor->worker);
		uwf_blame_take_report(uwf_bytes_text(&supervisor->worker.output), result_out);
	}
	return NULL;
}

static struct uwf_message request_all(const struct worker_runner *runner, size_t count)
{
	return (struct uwf_message){UWF_MESSAGE_RUN,
				    runner->base.spec.takes_shortcuts ? UWF_RUN_SHORTCUTS : 0, 0,
				    (uint32_t)(2 * count)};
}

static struct uwf_error *begin(struct uwf_runner *base, struct uwf_case *const *cases, size_t count)
{
	struct worker_runner *runner = own(base);
	// Cases for two workers are split up when they are judged.
	if (other_build(base, (const struct uwf_case *const *)cases, count))
		return NULL;
	UWF_TRY(uwf_batch_fill(&runner->supervisor.batch, cases, count));
	if (count)
		UWF_TRY(send_jobs(runner, request_all(runner, count)));
	runner->has_begun = true;
	return NULL;
}

static bool needs_confirming(const struct uwf_result pair[2])
{
	// A short limit, or a worker's end, may have cut off one run and not the other.
	for (size_t i = 0; i < 2; i++)
		if (pair[i].verdict == UWF_VERDICT_HANG || pair[i].ended_worker)
			return true;
	return uwf_verdict_is_failure(pair[0].verdict) && uwf_results_agree(&pair[0], &pair[1]);
}

static void sign(struct worker_runner *runner, struct uwf_result *result)
{
	uwf_symbolizer_name_sites(&runner->symbolizer, result);
	uwf_result_sign(result, runner->base.target.name);
}

/** A target may make the same unsafe call in every case, and two processes for each are slow. */
static bool is_confirmed_call(const struct worker_runner *runner, const struct uwf_result *result)
{
	return result->verdict == UWF_VERDICT_UNSAFE &&
	       uwf_strings_have(&runner->confirmed_calls, result->signature);
}

/** Takes @pair, the first two runs of the batch's case number @index. */
static struct uwf_error *settle(struct worker_runner *runner, uint32_t index, enum uwf_rigor rigor,
				struct uwf_result pair[2], struct uwf_result *result)
{
	bool confirms = rigor == UWF_RIGOR_CONFIRMED && needs_confirming(pair);
	bool is_candidate = uwf_verdict_is_candidate(pair[0].verdict) ||
			    uwf_verdict_is_candidate(pair[1].verdict);
	*result = uwf_results_combine(pair);
	sign(runner, result);
	if (!confirms || is_confirmed_call(runner, result))
		return NULL;
	uwf_result_deinit(result);
	UWF_TRY(uwf_confirm(run_fresh, &(struct rerun){runner, index}, result));
	result->is_unconfirmed = is_candidate && !uwf_verdict_is_failure(result->verdict);
	sign(runner, result);
	if (result->verdict == UWF_VERDICT_UNSAFE && !is_confirmed_call(runner, result))
		uwf_strings_add_copy(&runner->confirmed_calls, result->signature);
	return NULL;
}

static struct uwf_error *judge_here(struct worker_runner *runner, struct uwf_case *const *cases,
				    enum uwf_rigor rigor, struct uwf_results *results)
{
	UWF_AUTO(uwf_results_deinit) struct uwf_results runs = {0};
	if (!runner->has_begun)
		UWF_TRY(begin(&runner->base, cases, results->count));
	runner->has_begun = false;
	UWF_TRY(finish_jobs(runner, request_all(runner, results->count), &runs));
	for (size_t i = 0; i < runs.count / 2; i++)
		UWF_TRY(settle(runner, (uint32_t)i, rigor, &runs.items[2 * i], &results->items[i]));
	return NULL;
}

/** Judges those of the cases that are @chosen's to run, and puts their results in their places. */
static struct uwf_error *judge_share(const struct uwf_runner *runner, struct uwf_runner *chosen,
				     struct uwf_case *const *cases, enum uwf_rigor rigor,
				     struct uwf_results *all)
{
	UWF_AUTO(uwf_freep)
	struct uwf_case **share = uwf_alloc(all->count, sizeof(struct uwf_case *));
	UWF_AUTO(uwf_results_deinit)
	struct uwf_results results = {uwf_alloc(all->count, sizeof(*all->items)), 0};
	for (size_t i = 0; i < all->count; i++)
		if (target_for(runner, cases[i]) == &chosen->target)
			share[results.count++] = cases[i];
	if (results.count)
		UWF_TRY(judge_here(own(chosen), share, rigor, &results));
	for (size_t i = all->count; i--;)
		if (target_for(runner, cases[i]) == &chosen->target)
			all->items[i] = results.items[--results.count];
	return NULL;
}

static struct uwf_error *judge(struct uwf_runner *base, struct uwf_case *const *cases,
			       enum uwf_rigor rigor, struct uwf_results *results)
{
	struct worker_runner *runner = own(base);
	struct uwf_target_spec spec = base->spec;
	spec.arch = other_build(base, (const struct uwf_case *const *)cases, results->count);
	if (!spec.arch)
		return judge_here(runner, cases, rigor, results);
	if (!runner->emulated)
		UWF_TRY(create(&spec, &runner->emulated));
	UWF_TRY(judge_share(base, base, cases, rigor, results));
	return judge_share(base, runner->emulated, cases, rigor, results);
}

static struct uwf_error *start_fuzzer(struct uwf_runner *runner, struct uwf_supervisor *fuzzer,
				      const struct uwf_strings *flags)
{
	return uwf_command_start_fuzzer(&own(runner)->plugin, fuzzer, flags);
}

static struct uwf_error *debug(struct uwf_runner *runner, struct uwf_case *kase,
			       const struct uwf_result *result)
{
	return uwf_debugger_run(&own(runner)->plugin, &runner->spec, runner->target.native, kase,
				result);
}

const struct uwf_backend uwf_backend_worker = {
	.claims = claims,
	.can_spread = true,
	.create = create,
	.destroy = destroy,
	.judge = judge,
	.start_fuzzer = start_fuzzer,
	.debug = debug,
	.begin = begin,
	.target_for = target_for,
	.can_run = can_run,
};
