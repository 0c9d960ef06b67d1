#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/common/known.h"
#include "cli/common/reports.h"
#include "cli/common/target_options.h"
#include "cli/common/tested.h"
#include "cli/print/builds.h"
#include "cli/print/replayed.h"
#include "report/collect.h"
#include "report/command.h"
#include "report/describe/text.h"

#include <inttypes.h>

struct options {
	struct uwf_strings names, libraries;
	struct uwf_target_options target;
	struct uwf_report_options reports;
	const char *known;
	bool quiet, gdb;
};

struct replaying {
	struct uwf_cli *cli;
	const struct options *options;
	struct uwf_replay_queue *queue;
	struct uwf_replay_stats stats;
	struct uwf_known known;
	struct uwf_report report;
	struct uwf_replay_printer printer;
	/** The signatures of the unsafe calls that were reported, and how often one came again. */
	struct uwf_strings unsafe_calls;
	uint64_t repeated_call_count;
	/** One for each -t, or without any, for the targets that the findings name. */
	struct uwf_target_tally tallies[UWF_REPLAY_TARGETS_MAX];
	struct uwf_build_comparison comparison;
};

static void replaying_deinit(struct replaying *replaying)
{
	uwf_replay_queue_destroy(replaying->queue);
	uwf_build_comparison_deinit(&replaying->comparison);
	uwf_known_deinit(&replaying->known);
	uwf_report_deinit(&replaying->report);
	uwf_replay_printer_deinit(&replaying->printer);
	uwf_strings_deinit(&replaying->unsafe_calls);
	UWF_EACH(tally, replaying->tallies, UWF_REPLAY_TARGETS_MAX)
		uwf_target_tally_deinit(tally);
}

/**
 * An unsafe call is a finding once. A later walk that makes it too has passed every other oracle,
 * and is shown as `ok`, with the call as its subject. @rooms holds such results.
 */
static void excuse_repeated_calls(struct replaying *replaying, struct uwf_replayed *replayed,
				  struct uwf_result *rooms)
{
	replayed->has_failure = false;
	for (size_t i = 0; i < replayed->count; i++) {
		const struct uwf_result *result = replayed->results[i];
		bool is_walk = result->verdict == UWF_VERDICT_UNSAFE && result->frame_count &&
			       uwf_case_is_plain(replayed->kase);
		if (is_walk && uwf_strings_have(&replaying->unsafe_calls, result->signature)) {
			rooms[i] = (struct uwf_result){.frames = result->frames,
						       .frame_count = result->frame_count,
						       .stack_peak_size = result->stack_peak_size,
						       .subject = result->subject,
						       .walk_check = result->walk_check};
			replayed->results[i] = &rooms[i];
			replaying->stats.verdict_counts[UWF_VERDICT_UNSAFE]--;
			replaying->stats.verdict_counts[UWF_VERDICT_OK]++;
			replaying->repeated_call_count++;
		} else if (is_walk) {
			uwf_strings_add_copy(&replaying->unsafe_calls, result->signature);
		}
		replayed->has_failure |= uwf_verdict_is_failure(replayed->results[i]->verdict);
	}
}

static bool compares_builds(const struct options *options)
{
	return options->libraries.count == 2 &&
	       strcmp(options->libraries.items[0], options->libraries.items[1]) != 0;
}

/** Leaves only the new build in @replayed, since counts, reports and the exit status are of it. */
static void compare_builds(struct replaying *replaying, struct uwf_replayed *replayed)
{
	const struct uwf_target_info *const *targets = replayed->targets;
	if (replaying->stats.case_count == 1 &&
	    strcmp(targets[0]->build_id, targets[1]->build_id) == 0)
		uwf_console.notice("warning: both libraries have the build-id %s",
				   targets[0]->build_id);
	uwf_build_comparison_add(&replaying->comparison, replayed->kase, replayed->path,
				 targets[1]->name, replayed->results[0], replayed->results[1]);
	replaying->stats.verdict_counts[replayed->results[0]->verdict]--;
	*replayed = (struct uwf_replayed){
		replayed->kase,	      replayed->path, 1,
		{replayed->specs[1]}, {targets[1]},   .results = {replayed->results[1]}};
}

static void on_replayed(void *context, const struct uwf_replayed *given)
{
	struct replaying *replaying = context;
	struct uwf_replayed copy = *given, *replayed = &copy;
	struct uwf_result excused[UWF_REPLAY_TARGETS_MAX];
	if (compares_builds(replaying->options))
		compare_builds(replaying, replayed);
	excuse_repeated_calls(replaying, replayed, excused);
	const char *reasons[UWF_REPLAY_TARGETS_MAX];
	for (size_t i = 0; i < replayed->count; i++) {
		const struct uwf_target_info *target = replayed->targets[i];
		uwf_target_tally_note(&replaying->tallies[i], replayed, i);
		reasons[i] = uwf_known_note_replay(&replaying->known, replayed->kase, target->name,
						   replayed->results[i]);
		if (!uwf_report_is_wanted(&replaying->options->reports))
			continue;
		UWF_AUTO(uwf_freep)
		char *command = uwf_report_command(replayed->kase, replayed->path,
						   replaying->cli->corpus_path, replayed->specs[i]);
		uwf_report_add_run(&replaying->report,
				   &(struct uwf_report_input){replayed->kase, replayed->results[i],
							      target->name, target->build_id,
							      replayed->path, command, reasons[i]});
	}
	replaying->cli->found = replaying->known.new_count;
	uwf_console.progress("cases", replaying->stats.case_count, uwf_cases_total(replaying->cli));
	if (compares_builds(replaying->options))
		return;
	uwf_replayed_compare_with_finding(replayed);
	if (replaying->options->quiet && !replayed->has_failure && !replayed->has_disagreement)
		return;
	if (replaying->cli->json)
		uwf_replayed_print_json(replayed, reasons, &replaying->printer);
	else
		uwf_replayed_print(replayed, reasons);
}

static struct uwf_error *set_targets(const struct replaying *replaying,
				     const struct uwf_strings *names,
				     const struct uwf_finding *finding)
{
	const struct options *options = replaying->options;
	bool compares = compares_builds(options) && names->count;
	for (size_t i = 0; i < names->count + compares; i++) {
		struct uwf_target_spec spec = uwf_target_options_spec(
			&options->target, names->items[compares ? 0 : i], finding);
		spec.library = options->libraries.count ? options->libraries.items[i] : NULL;
		UWF_TRY(uwf_replay_queue_set_target(replaying->queue, i, &spec));
	}
	return NULL;
}

static struct uwf_error *visit(void *context, struct uwf_case *given, const char *path)
{
	const struct replaying *replaying = context;
	const struct uwf_strings *names = &replaying->options->names;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	const char *remembered = NULL;
	struct uwf_error *err = names->count ? NULL : uwf_target_remembered(kase, &remembered);
	if (err) {
		uwf_console.problem(path ? uwf_error_wrap(err, "%s", path) : err);
		return NULL;
	}
	UWF_TRY(set_targets(replaying,
			    remembered ? &(struct uwf_strings){(char **)&remembered, 1} : names,
			    kase->finding));
	return uwf_replay_queue_add(replaying->queue, UWF_TAKE(kase), path);
}

static struct uwf_error *check_tested(const struct replaying *replaying)
{
	const struct uwf_strings *names = &replaying->options->names;
	struct uwf_error *err = uwf_tested_check_verdicts(replaying->stats.verdict_counts);
	for (size_t i = 0; i < uwf_max(names->count, 1); i++) {
		const struct uwf_target_tally *tally = &replaying->tallies[i];
		uwf_tested_print(&tally->tested, names->count > 1 ? names->items[i] : NULL);
		const char *name = names->count ? names->items[i] : "the target";
		if (tally->has_plain_cases)
			uwf_tested_warn_of_walks(&tally->tested, name);
		uwf_tested_warn_of_candidates(&tally->tested, name);
		if (!err)
			err = uwf_tested_check_tally(tally);
	}
	return err;
}

static struct uwf_error *replay(struct replaying *replaying)
{
	const struct uwf_replay_stats *stats = &replaying->stats;
	UWF_TRY(uwf_known_load(replaying->options->known, &replaying->known));
	UWF_TRY(set_targets(replaying, &replaying->options->names, NULL));
	UWF_TRY(uwf_cases_each(replaying->cli, true, visit, replaying));
	UWF_TRY(uwf_replay_queue_flush(replaying->queue));
	UWF_TRY(uwf_case_filter_report(&stats->filter, &uwf_console));
	if (!stats->case_count)
		return uwf_cases_none_error(replaying->cli);
	UWF_AUTO(uwf_freep) char *counts = uwf_describe_verdict_counts(stats->verdict_counts);
	uwf_console.notice("%" PRIu64 " case%s: %s", UWF_COUNTED(stats->case_count), counts);
	if (replaying->repeated_call_count)
		uwf_console.notice("an unsafe call is reported once: %" PRIu64
				   " of those that are ok made one too",
				   replaying->repeated_call_count);
	if (replaying->options->names.count > 1)
		uwf_console.notice("the targets disagree on %" PRIu64 " of them",
				   stats->disagreement_count);
	if (stats->stack_peak_size)
		uwf_console.notice("peak stack use: %" PRIu64 " bytes", stats->stack_peak_size);
	uwf_known_summarize(&replaying->known);
	if (compares_builds(replaying->options)) {
		uwf_build_comparison_finish(&replaying->comparison);
		UWF_TRY(uwf_build_comparison_print(&replaying->comparison, replaying->cli->json));
	}
	return check_tested(replaying);
}

static struct uwf_error *debug(struct uwf_cli *cli, const struct options *options)
{
	if (uwf_report_is_wanted(&options->reports))
		return uwf_usage_error(&uwf_verb_replay, "--gdb writes no report");
	if (cli->operands.count != 1 || options->names.count > 1 || compares_builds(options) ||
	    cli->json)
		return uwf_usage_error(&uwf_verb_replay,
				       "--gdb takes one case and one target, and no --json");
	struct uwf_target_options target = options->target;
	target.name = options->names.count ? options->names.items[0] : NULL;
	target.library = options->libraries.count ? options->libraries.items[0] : NULL;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &kase));
	UWF_TRY(uwf_target_options_runner(&target, kase, &runner));
	UWF_TRY(uwf_runner_judge(runner, &kase, 1, UWF_RIGOR_CONFIRMED, &result));
	struct uwf_replayed replayed = {.kase = kase,
					.count = 1,
					.targets = {uwf_runner_target(runner)},
					.results = {&result}};
	uwf_replayed_print(&replayed, (const char *[]){NULL});
	fflush(stdout);
	cli->found = uwf_verdict_is_failure(result.verdict);
	return uwf_runner_debug(runner, kase, &result);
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
	if (options->libraries.count > 2)
		return uwf_usage_error(
			&uwf_verb_replay,
			"--library can be given at most twice: the old build, then the new");
	if (uwf_strings_have(&options->libraries, ""))
		return uwf_usage_error(&uwf_verb_replay, "--library needs a value");
	if (count > 1 && options->libraries.count)
		return uwf_usage_error(&uwf_verb_replay,
				       "--library goes with one target, not several");
	if (options->gdb)
		return debug(cli, options);
	UWF_AUTO(replaying_deinit) struct replaying replaying = {.cli = cli, .options = options};
	replaying.queue = uwf_replay_queue_create(count + compares_builds(options),
						  &replaying.stats, on_replayed, &replaying);
	UWF_TRY(uwf_report_begin(&replaying.report, &options->reports, cli));
	return uwf_report_end(&replaying.report, &options->reports, &replaying.known,
			      replay(&replaying));
}

static const struct uwf_option options[] = {
	{"target", 't', UWF_OPTION_WORDS, offsetof(struct options, names), "TARGET",
	 UWF_TARGET_HELP "; repeat to compare", 0},
	UWF_OPTION("library", 0, WORDS, libraries, "FILE",
		   UWF_LIBRARY_HELP "; twice compares old and new"),
	UWF_ORACLE_OPTIONS,
	UWF_IN_PLACE_OPTIONS,
	UWF_KNOWN_OPTION,
	UWF_REPORT_OPTIONS,
	UWF_OPTION("gdb", 0, FLAG, gdb, NULL, "run one case in gdb, and stop where it fails"),
	UWF_OPTION("quiet", 'q', FLAG, quiet, NULL, "print only failures and disagreements"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_replay = {
	.name = "replay",
	.usage = "[-t TARGET]... [OPTIONS] [CASE...]",
	.summary = "Run a target on the corpus, or on the given cases",
	.example = "replay -t libgcc -c corpus",
	.options = options,
	.max_operands = SIZE_MAX,
	.run = run,
};
