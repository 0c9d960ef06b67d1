#include "replay/runner.h"

#include "core/cause/root.h"
#include "corpus/elf/symbols.h"
#include "replay/allowed_calls.h"
#include "replay/causes/explain.h"
#include "replay/in_place/source/walkers.h"
#include "verdict/blame.h"
#include "verdict/signature.h"

static const struct uwf_backend *const backends[] = {&uwf_backend_tables, &uwf_backend_external,
						     &uwf_backend_worker, &uwf_backend_in_place};

static const struct uwf_backend *find_backend(const char *name)
{
	size_t index = 0;
	while (index + 1 < UWF_COUNT(backends) && !backends[index]->claims(name))
		index++;
	return backends[index];
}

bool uwf_target_can_spread(const char *name)
{
	return find_backend(name)->can_spread;
}

bool uwf_target_runs_recorded_code(const char *name)
{
	return find_backend(name)->runs_recorded_code;
}

struct uwf_error *uwf_runner_create(const struct uwf_target_spec *spec,
				    struct uwf_runner **runner_out)
{
	UWF_TRY(uwf_allowed_calls_check(spec));
	UWF_TRY(uwf_walkers_check_option(spec));
	return find_backend(spec->name)->create(spec, runner_out);
}

void uwf_runner_destroy(struct uwf_runner *runner)
{
	if (!runner)
		return;
	uwf_runner_destroy(runner->reference);
	uwf_sources_deinit(&runner->sources);
	runner->backend->destroy(runner);
}

const struct uwf_target_spec *uwf_runner_spec(const struct uwf_runner *runner)
{
	return &runner->spec;
}

const struct uwf_target_info *uwf_runner_target(const struct uwf_runner *runner)
{
	return &runner->target;
}

const struct uwf_target_info *uwf_runner_target_for(const struct uwf_runner *runner,
						    const struct uwf_case *kase)
{
	return runner->backend->target_for ? runner->backend->target_for(runner, kase)
					   : &runner->target;
}

bool uwf_runner_can_run(const struct uwf_runner *runner, const struct uwf_case *kase)
{
	return !runner->backend->can_run || runner->backend->can_run(runner, kase);
}

bool uwf_runner_may_run(const struct uwf_runner *runner, const struct uwf_case *kase)
{
	return !runner->backend->may_run || runner->backend->may_run(runner, kase);
}

struct uwf_error *uwf_runner_begin(struct uwf_runner *runner, struct uwf_case *const *cases,
				   size_t count)
{
	return runner->backend->begin ? runner->backend->begin(runner, cases, count) : NULL;
}

/** If a second unwinder goes wrong at the same frame, the tables are the likelier cause. */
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
	}
	if (reads_cfi)
		UWF_TRY(runner->reference->backend->judge(runner->reference, &kase,
							  UWF_RIGOR_UNCONFIRMED,
							  &(struct uwf_results){&opinion, 1}));
	uwf_blame_wrong(kase->snapshot, uwf_locate, reads_cfi ? &opinion : NULL, result);
	uwf_result_sign(result, runner->target.name);
	return NULL;
}

struct uwf_error *uwf_runner_judge(struct uwf_runner *runner, struct uwf_case *const *cases,
				   size_t count, enum uwf_rigor rigor,
				   struct uwf_result *results_out)
{
	UWF_AUTO(uwf_results_deinit)
	struct uwf_results results = {uwf_alloc(count, sizeof(*results.items)), count};
	UWF_TRY(runner->backend->judge(runner, cases, rigor, &results));
	for (size_t i = 0; i < count; i++)
		if (results.items[i].verdict == UWF_VERDICT_WRONG && !cases[i]->snapshot->trace &&
		    runner->backend != &uwf_backend_tables &&
		    !uwf_result_misses_root(&results.items[i]))
			UWF_TRY(assign_blame(runner, cases[i], &results.items[i]));
	for (size_t i = 0; i < count; i++)
		results_out[i] = uwf_result_take(&results.items[i]);
	return NULL;
}

static struct uwf_error *run_variant(void *runner, struct uwf_case *kase,
				     struct uwf_result *result_out)
{
	return uwf_runner_judge(runner, &kase, 1, UWF_RIGOR_UNCONFIRMED, result_out);
}

struct uwf_error *uwf_runner_explain(struct uwf_runner *runner, const struct uwf_case *kase,
				     enum uwf_rigor rigor, struct uwf_result *result)
{
	if (!uwf_verdict_is_failure(result->verdict))
		return NULL;
	struct uwf_experiment experiment = {&runner->sources, run_variant, runner, NULL};
	if (runner->spec.takes_shortcuts && rigor == UWF_RIGOR_UNCONFIRMED)
		experiment.has_shown_before_pc = &runner->has_shown_before_pc;
	return uwf_cause_explain(uwf_runner_target_for(runner, kase), kase, experiment, result);
}

void uwf_runner_attach_finding(const struct uwf_runner *runner, struct uwf_case *kase,
			       struct uwf_result *result)
{
	struct uwf_finding finding = {
		.target = uwf_alloc_string(runner->target.name),
		.bundled = runner->target.bundled,
		.build_id = uwf_alloc_string(uwf_runner_target_for(runner, kase)->build_id),
		.timeout_ms = runner->spec.timeout_ms,
		.memory_limit_size = runner->spec.memory_limit_size,
		.stack_budget_size = runner->spec.stack_budget_size,
		.stack_choice = runner->spec.stack_choice,
		.result = uwf_result_take(result),
	};
	uwf_finding_destroy(kase->finding);
	kase->finding = uwf_alloc_copy(&finding, sizeof(finding));
}

struct uwf_error *uwf_runner_confirm(struct uwf_runner *runner, const struct uwf_case *kase,
				     struct uwf_case **copy_out, enum uwf_verdict *verdict_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *copy = uwf_case_derive(kase);
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(uwf_runner_judge(runner, &copy, 1, UWF_RIGOR_CONFIRMED, &result));
	UWF_TRY(uwf_runner_explain(runner, copy, UWF_RIGOR_CONFIRMED, &result));
	*verdict_out = result.verdict;
	if (uwf_verdict_is_failure(result.verdict))
		uwf_runner_attach_finding(runner, copy, &result);
	*copy_out = UWF_TAKE(copy);
	return NULL;
}

struct uwf_error *uwf_runner_debug(struct uwf_runner *runner, struct uwf_case *kase,
				   const struct uwf_result *result)
{
	return runner->backend->debug(runner, kase, result);
}

struct uwf_error *uwf_runner_start_fuzzer(struct uwf_runner *runner, struct uwf_supervisor *fuzzer,
					  const struct uwf_strings *flags)
{
	return runner->backend->start_fuzzer(runner, fuzzer, flags);
}

void uwf_runner_set_breakpoints(struct uwf_runner *runner, struct uwf_breakpoints *breakpoints)
{
	runner->spec.breakpoints = breakpoints;
}

bool uwf_runner_serve_fuzzer(struct uwf_runner *runner, const struct uwf_case *base,
			     struct uwf_mailbox *box)
{
	if (runner->backend->serve_fuzzer)
		runner->backend->serve_fuzzer(runner, base, box);
	return runner->backend->serve_fuzzer;
}

struct uwf_error *uwf_runner_finish_fuzzing(struct uwf_runner *runner)
{
	return runner->backend->finish_fuzzing ? runner->backend->finish_fuzzing(runner) : NULL;
}
