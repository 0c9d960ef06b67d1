#include "cli/cases.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "core/text.h"
#include "corpus/digest.h"
#include "replay/runner.h"

#include <inttypes.h>
#include <string.h>

// Cases go to the worker in batches, so that none costs a process switch of its own.
enum { BATCH_MAX_COUNT = 128, BATCH_MAX_SIZE = 32 << 20 };

struct options {
	struct uwf_target_options target;
	bool quiet;
};

struct replaying {
	struct uwf_cli *cli;
	const struct options *options;
	struct uwf_target_spec spec;
	struct uwf_runner *runner;
	struct uwf_case *batch[BATCH_MAX_COUNT];
	size_t batch_count;
	uint64_t batch_size, count, verdict_counts[UWF_VERDICT_COUNT];
};

static void drop_batch(struct replaying *replaying)
{
	while (replaying->batch_count)
		uwf_case_destroy(replaying->batch[--replaying->batch_count]);
	replaying->batch_size = 0;
}

static void replaying_deinit(struct replaying *replaying)
{
	drop_batch(replaying);
	uwf_runner_destroy(replaying->runner);
}

static void compare_with_finding(const struct uwf_target_info *target, const struct uwf_case *kase,
				 const struct uwf_result *result)
{
	const struct uwf_finding *finding = kase->finding;
	if (!finding || strcmp(finding->target, target->name) != 0)
		return;
	if (strcmp(finding->build_id, target->build_id) != 0)
		uwf_console.notice(
			"warning: case %s was found with another build of %s (build-id %s, now %s)",
			uwf_describe_id(kase).text, target->name, finding->build_id,
			target->build_id);
	if (!result->signature || strcmp(result->signature, finding->result.signature) != 0)
		uwf_console.notice("case %s was saved as %s, and does not fail that way now",
				   uwf_describe_id(kase).text, finding->result.signature);
}

static void print_result(const struct uwf_case *kase, const struct uwf_result *result)
{
	uwf_print_line("%s  %s%s%s", uwf_describe_id(kase).text, uwf_verdict_name(result->verdict),
		       result->signature ? "  " : "", result->signature ? result->signature : "");
	if (result->verdict != UWF_VERDICT_OK) {
		UWF_AUTO(uwf_freep) char *outcome = uwf_describe_outcome(kase->snapshot, result);
		uwf_print_line("  %s", outcome);
		uwf_describe_print_sites(result);
	}
	uwf_describe_print_frames(kase->snapshot, result);
}

static void report(struct replaying *replaying, const struct uwf_case *kase,
		   const struct uwf_result *result)
{
	const struct uwf_target_info *target = uwf_runner_target(replaying->runner);
	replaying->verdict_counts[result->verdict]++;
	replaying->cli->found |= uwf_verdict_is_failure(result->verdict);
	compare_with_finding(target, kase, result);
	if (replaying->options->quiet && !uwf_verdict_is_failure(result->verdict))
		return;
	if (!replaying->cli->json) {
		print_result(kase, result);
		return;
	}
	struct uwf_id id = uwf_case_id(kase);
	json_t *object = json_pack("{ss so}", "id", uwf_id_format(&id).text, "target",
				   uwf_json_text(target->name));
	uwf_describe_result_json(kase->snapshot, result, object);
	uwf_print_json(object);
}

static struct uwf_error *run_batch(struct replaying *replaying)
{
	if (!replaying->batch_count)
		return NULL;
	struct uwf_result results[BATCH_MAX_COUNT];
	UWF_TRY(uwf_runner_judge(replaying->runner, replaying->batch, replaying->batch_count,
				 UWF_RIGOR_CONFIRM, results));
	for (size_t i = 0; i < replaying->batch_count; i++) {
		report(replaying, replaying->batch[i], &results[i]);
		uwf_result_deinit(&results[i]);
	}
	replaying->count += replaying->batch_count;
	drop_batch(replaying);
	uwf_console.progress("cases", replaying->count, uwf_cases_total(replaying->cli));
	return NULL;
}

static struct uwf_error *use_target(struct replaying *replaying, const char *name)
{
	if (replaying->runner && strcmp(replaying->spec.name, name) == 0)
		return NULL;
	UWF_TRY(run_batch(replaying));
	uwf_runner_destroy(UWF_TAKE(replaying->runner));
	replaying->spec = uwf_target_options_spec(&replaying->options->target, name);
	return uwf_runner_create(&replaying->spec, &replaying->runner);
}

static struct uwf_error *visit(void *context, struct uwf_case *given)
{
	struct replaying *replaying = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	const char *name = replaying->options->target.name;
	struct uwf_error *err = name ? NULL : uwf_cases_remembered_target(kase, &name);
	if (err) {
		uwf_console.problem(err);
		return NULL;
	}
	UWF_TRY(use_target(replaying, name));
	replaying->batch_size += uwf_memory_size(&kase->snapshot->memory);
	// A file brings its own copy of every module.
	bool is_from_file = replaying->cli->operands.count;
	replaying->batch[replaying->batch_count++] = UWF_TAKE(kase);
	bool is_full = replaying->batch_count == BATCH_MAX_COUNT ||
		       replaying->batch_size >= BATCH_MAX_SIZE;
	return is_full || is_from_file ? run_batch(replaying) : NULL;
}

static struct uwf_error *summarize(const struct replaying *replaying)
{
	if (!replaying->count)
		return uwf_cases_none_error(replaying->cli);
	UWF_AUTO(uwf_freep) char *counts = uwf_describe_verdict_counts(replaying->verdict_counts);
	uwf_console.notice("%" PRIu64 " case%s: %s", replaying->count, uwf_plural(replaying->count),
			   counts);
	return uwf_cases_check_tested(replaying->verdict_counts);
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if (!options->target.name && !cli->operands.count)
		return uwf_usage_error(&uwf_verb_replay, "-t TARGET is missing");
	UWF_AUTO(replaying_deinit) struct replaying replaying = {.cli = cli, .options = options};
	if (options->target.name)
		UWF_TRY(use_target(&replaying, options->target.name));
	UWF_TRY(uwf_cases_each(cli, true, visit, &replaying));
	UWF_TRY(run_batch(&replaying));
	return summarize(&replaying);
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS(struct options),
	{"quiet", 'q', UWF_OPTION_FLAG, offsetof(struct options, quiet), NULL,
	 "print only the failures", 0},
	{0},
};

const struct uwf_verb uwf_verb_replay = {
	.name = "replay",
	.usage = "[-t TARGET] [OPTIONS] [CASE...]",
	.summary = "Run a target on the corpus, or on the given cases",
	.example = "replay -t libgcc -c corpus",
	.options = options,
	.options_size = sizeof(struct options),
	.max_operands = SIZE_MAX,
	.run = run,
};
