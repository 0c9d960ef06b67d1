#include "cli/cases.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "cli/diet.h"
#include "cli/gdb.h"
#include "cli/known.h"
#include "cli/replay_report.h"
#include "cli/report/replay_log.h"
#include "core/text.h"

#include <inttypes.h>
#include <sched.h>
#include <string.h>

// Cases go to the worker in batches, so that none costs a process switch of its own.
// They are small unless the target is known to be quick.
enum {
	BATCH_MIN_COUNT = 128,
	BATCH_MAX_COUNT = 768,
	BATCH_MAX_SIZE = 16 << 20,
	SECOND_WORKER_MIN_COUNT = 1024
};

struct options {
	struct uwf_words names;
	struct uwf_target_options target;
	struct uwf_report_options reports;
	const char *known;
	bool quiet, gdb;
};

struct lane {
	struct uwf_target_spec spec;
	struct uwf_runner *runner;
	struct uwf_result results[BATCH_MAX_COUNT];
};

struct batch {
	struct uwf_case *cases[BATCH_MAX_COUNT];
	size_t count;
	uint64_t size;
};

struct replaying {
	struct uwf_cli *cli;
	const struct options *options;
	struct uwf_gate gate;
	struct uwf_report report;
	struct uwf_replay_printer printer;
	/** The file of the case in the batch, or NULL for cases of the corpus. */
	const char *path;
	/** One for each target. */
	struct lane *lanes;
	size_t lane_count;
	struct uwf_diet diet;
	/** The workers run one batch while the last is printed and the next is read. */
	struct batch running, next;
	/** On a large corpus, a second worker of the one target has the batch between those two. */
	struct uwf_runner *second;
	struct batch queued;
	uint64_t count, disagreement_count, stack_peak_size, verdict_counts[UWF_VERDICT_COUNT];
};

/** Releases the running batch, and puts the next in its place. */
static void shift_batches(struct replaying *replaying)
{
	for (size_t index = 0; index < replaying->running.count; index++) {
		uwf_case_destroy(replaying->running.cases[index]);
		for (size_t i = 0; i < replaying->lane_count; i++)
			uwf_result_deinit(&replaying->lanes[i].results[index]);
	}
	replaying->running = replaying->second ? replaying->queued : replaying->next;
	if (replaying->second) {
		struct uwf_runner *first = replaying->lanes[0].runner;
		replaying->lanes[0].runner = replaying->second;
		replaying->second = first;
		replaying->queued = replaying->next;
	}
	replaying->next = (struct batch){0};
}

static bool has_batches(const struct replaying *replaying)
{
	return replaying->running.count || replaying->queued.count || replaying->next.count;
}

static void replaying_deinit(struct replaying *replaying)
{
	while (has_batches(replaying))
		shift_batches(replaying);
	uwf_runner_destroy(replaying->second);
	for (size_t i = 0; i < replaying->lane_count; i++)
		uwf_runner_destroy(replaying->lanes[i].runner);
	uwf_freep(&replaying->lanes);
	uwf_gate_deinit(&replaying->gate);
	uwf_report_deinit(&replaying->report);
	uwf_replay_printer_deinit(&replaying->printer);
}

/** Gives the reason for a failure that is known. */
static const char *pass_gate(struct replaying *replaying, const struct uwf_finding *saved,
			     const char *target, const struct uwf_result *result)
{
	struct uwf_known *known = &replaying->gate.known;
	bool is_own = saved && strcmp(saved->target, target) == 0;
	if (result->verdict == UWF_VERDICT_INCOMPLETE) {
		if (is_own && replaying->path)
			uwf_console.notice(
				"warning: %s tests nothing, since it lacks what %s reads now",
				replaying->path, target);
		return NULL;
	}
	uwf_known_note_target(known, target);
	if (is_own &&
	    (!result->signature || strcmp(result->signature, saved->result.signature) != 0))
		uwf_known_note_mended(known, saved->result.signature);
	return result->signature ? uwf_gate_admit(&replaying->gate, result->signature) : NULL;
}

static void report(struct replaying *replaying, size_t index)
{
	struct uwf_replayed replayed = {.kase = replaying->running.cases[index],
					.path = replaying->path,
					.count = replaying->lane_count};
	bool failed = false;
	for (size_t i = 0; i < replayed.count; i++) {
		const struct uwf_result *result = replayed.results[i] =
			&replaying->lanes[i].results[index];
		replayed.targets[i] =
			uwf_runner_target_for(replaying->lanes[i].runner, replayed.kase);
		replayed.known_reasons[i] = pass_gate(replaying, replayed.kase->finding,
						      replayed.targets[i]->name, result);
		if (uwf_report_is_wanted(&replaying->options->reports))
			uwf_replay_log_add(&replaying->report, replaying->cli, &replayed, i,
					   &replaying->lanes[i].spec);
		replaying->verdict_counts[result->verdict]++;
		replaying->stack_peak_size =
			uwf_max(replaying->stack_peak_size, result->stack_peak_size);
		failed |= uwf_verdict_is_failure(result->verdict);
	}
	bool disagree = uwf_replayed_disagree(&replayed);
	replaying->disagreement_count += disagree;
	uwf_replayed_compare_with_finding(&replayed);
	if (replaying->options->quiet && !failed && !disagree)
		return;
	if (replaying->cli->json)
		uwf_replayed_print_json(&replayed, &replaying->printer);
	else
		uwf_replayed_print(&replayed);
}

/** Reports the running batch, and starts the next. */
static struct uwf_error *advance(struct replaying *replaying)
{
	struct batch *running = &replaying->running, *next = &replaying->next;
	for (size_t i = 0; i < replaying->lane_count && running->count; i++)
		UWF_TRY(uwf_runner_judge(replaying->lanes[i].runner, running->cases, running->count,
					 UWF_RIGOR_CONFIRM, replaying->lanes[i].results));
	struct uwf_error *err = NULL;
	for (size_t i = 0; i < replaying->lane_count && next->count && !err; i++)
		err = uwf_runner_begin(replaying->lanes[i].runner, next->cases, next->count);
	for (size_t i = 0; i < running->count; i++)
		report(replaying, i);
	replaying->count += running->count;
	shift_batches(replaying);
	uwf_console.progress("cases", replaying->count, uwf_cases_total(replaying->cli));
	return err;
}

static struct uwf_error *run_batches(struct replaying *replaying)
{
	while (has_batches(replaying))
		UWF_TRY(advance(replaying));
	return NULL;
}

static bool is_same_spec(const struct uwf_target_spec *left, const struct uwf_target_spec *right)
{
	return strcmp(left->name, right->name) == 0 && left->timeout_ms == right->timeout_ms &&
	       left->memory_limit_size == right->memory_limit_size &&
	       left->stack_budget_size == right->stack_budget_size &&
	       left->stack_choice == right->stack_choice;
}

/** @remembered is the target if the user named none. @finding may be NULL. */
static struct uwf_error *prepare_lanes(struct replaying *replaying, const char *remembered,
				       const struct uwf_finding *finding)
{
	const struct options *options = replaying->options;
	for (size_t i = 0; i < replaying->lane_count; i++) {
		struct lane *lane = &replaying->lanes[i];
		struct uwf_target_spec spec = uwf_target_options_spec_for(
			&options->target, remembered ? remembered : options->names.items[i],
			finding);
		if (lane->runner && is_same_spec(&lane->spec, &spec))
			continue;
		UWF_TRY(run_batches(replaying));
		uwf_runner_destroy(UWF_TAKE(lane->runner));
		lane->spec = spec;
		UWF_TRY(uwf_runner_create(&lane->spec, &lane->runner));
	}
	return NULL;
}

/** A user's own target might not bear a second copy of itself. */
static bool wants_second_worker(const struct replaying *replaying)
{
	cpu_set_t cpus;
	return !replaying->second && replaying->count >= SECOND_WORKER_MIN_COUNT &&
	       replaying->lane_count == 1 &&
	       uwf_runner_target(replaying->lanes[0].runner)->bundled &&
	       sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) > 1;
}

static struct uwf_error *visit(void *context, struct uwf_case *given, const char *path)
{
	struct replaying *replaying = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	const char *remembered = NULL;
	struct uwf_error *err = replaying->options->names.count
					? NULL
					: uwf_cases_remembered_target(kase, &remembered);
	if (err) {
		uwf_console.problem(path ? uwf_error_wrap(err, "%s", path) : err);
		return NULL;
	}
	UWF_TRY(prepare_lanes(replaying, remembered, kase->finding));
	const struct uwf_target_info *targets[UWF_REPLAY_TARGETS_MAX];
	for (size_t i = 0; i < replaying->lane_count; i++)
		targets[i] = uwf_runner_target(replaying->lanes[i].runner);
	if (!uwf_diet_admits(&replaying->diet, targets, replaying->lane_count, kase))
		return NULL;
	replaying->next.size +=
		uwf_memory_size(&kase->snapshot->memory) + uwf_trace_size(kase->snapshot->trace);
	replaying->path = path;
	// A file brings its own copy of every module.
	bool is_from_file = replaying->cli->operands.count;
	replaying->next.cases[replaying->next.count++] = UWF_TAKE(kase);
	bool is_full =
		replaying->next.count == (replaying->second ? BATCH_MAX_COUNT : BATCH_MIN_COUNT) ||
		replaying->next.size >= BATCH_MAX_SIZE;
	if (is_from_file || !is_full)
		return is_from_file ? run_batches(replaying) : NULL;
	if (wants_second_worker(replaying))
		UWF_TRY(uwf_runner_create(&replaying->lanes[0].spec, &replaying->second));
	return advance(replaying);
}

static struct uwf_error *summarize(const struct replaying *replaying)
{
	UWF_TRY(uwf_diet_report(&replaying->diet));
	if (!replaying->count)
		return uwf_cases_none_error(replaying->cli);
	UWF_AUTO(uwf_freep) char *counts = uwf_describe_verdict_counts(replaying->verdict_counts);
	uwf_console.notice("%" PRIu64 " case%s: %s", replaying->count, uwf_plural(replaying->count),
			   counts);
	if (replaying->lane_count > 1)
		uwf_console.notice("the targets disagree on %" PRIu64 " of them",
				   replaying->disagreement_count);
	if (replaying->stack_peak_size)
		uwf_console.notice("peak stack use: %" PRIu64 " bytes", replaying->stack_peak_size);
	uwf_gate_summarize(&replaying->gate);
	return uwf_cases_check_tested(replaying->verdict_counts);
}

static struct uwf_error *replay(struct replaying *replaying)
{
	struct uwf_cli *cli = replaying->cli;
	const struct options *options = replaying->options;
	UWF_TRY(uwf_gate_init(&replaying->gate, cli, options->known));
	if (options->names.count)
		UWF_TRY(prepare_lanes(replaying, NULL, NULL));
	UWF_TRY(uwf_cases_each_file(cli, true, visit, replaying));
	UWF_TRY(run_batches(replaying));
	return summarize(replaying);
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	size_t count = uwf_max(options->names.count, 1);
	if (!options->names.count && !cli->operands.count)
		return uwf_usage_error(&uwf_verb_replay, "-t TARGET is missing");
	if (count > UWF_REPLAY_TARGETS_MAX)
		return uwf_usage_error(&uwf_verb_replay, "-t can be given at most %d times",
				       UWF_REPLAY_TARGETS_MAX);
	if (count > 1 && options->target.library)
		return uwf_usage_error(&uwf_verb_replay,
				       "--library goes with one target, not several");
	if (options->gdb && uwf_report_is_wanted(&options->reports))
		return uwf_usage_error(&uwf_verb_replay, "--gdb writes no report");
	if (options->gdb)
		return uwf_gdb_replay(cli, &options->target, &options->names);
	UWF_AUTO(replaying_deinit)
	struct replaying replaying = {
		.cli = cli,
		.options = options,
		.lanes = uwf_alloc(count, sizeof(*replaying.lanes)),
		.lane_count = count,
	};
	UWF_TRY(uwf_report_begin(&replaying.report, &options->reports, cli));
	struct uwf_error *err = replay(&replaying);
	return uwf_report_end(&replaying.report, &options->reports, &replaying.gate.known, err);
}

static const struct uwf_option options[] = {
	{"target", 't', UWF_OPTION_WORDS, offsetof(struct options, names), "TARGET",
	 UWF_TARGET_HELP "; repeat to compare", 0},
	UWF_RUN_OPTIONS(struct options),
	UWF_KNOWN_OPTION(struct options),
	UWF_REPORT_OPTIONS(struct options),
	{"gdb", 0, UWF_OPTION_FLAG, offsetof(struct options, gdb), NULL,
	 "run one case in gdb, and stop where it fails", 0},
	{"quiet", 'q', UWF_OPTION_FLAG, offsetof(struct options, quiet), NULL,
	 "print only failures and disagreements", 0},
	{0},
};

const struct uwf_verb uwf_verb_replay = {
	.name = "replay",
	.usage = "[-t TARGET]... [OPTIONS] [CASE...]",
	.summary = "Run a target on the corpus, or on the given cases",
	.example = "replay -t libgcc -c corpus",
	.options = options,
	.options_size = sizeof(struct options),
	.max_operands = SIZE_MAX,
	.run = run,
};
