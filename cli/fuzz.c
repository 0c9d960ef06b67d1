#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/common/known.h"
#include "cli/common/program.h"
#include "cli/common/reports.h"
#include "cli/common/target_options.h"
#include "cli/common/tested.h"
#include "cli/print/campaign.h"
#include "fuzz/classes.h"
#include "fuzz/in_place.h"
#include "replay/case_filter.h"
#include "replay/input_kind.h"
#include "report/campaign_log.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#define DEFAULT_SECONDS 60.0
enum { SHARDS_MAX = 1000000 };

struct options {
	struct uwf_target_options target;
	struct uwf_in_place_options in_place;
	struct uwf_report_options reports;
	const char *output, *known, *shard, *hosts, *mutations;
	double seconds;
	uint64_t runs, jobs;
	struct uwf_maybe_number seed;
	bool corrupt, live, no_coverage;
};

struct fuzzing {
	struct uwf_cli *cli;
	struct uwf_known known;
	struct uwf_hosts hosts;
	struct uwf_campaign_options campaign;
	struct uwf_campaign_log log;
	struct uwf_bases bases;
	struct uwf_case_filter filter;
	struct uwf_program_end program;
	/** With --json, for the summary. */
	json_t *ranked;
};

static void fuzzing_deinit(struct fuzzing *fuzzing)
{
	json_decref(fuzzing->ranked);
	uwf_known_deinit(&fuzzing->known);
	uwf_bases_deinit(&fuzzing->bases);
	uwf_campaign_log_deinit(&fuzzing->log);
	uwf_host_list_deinit(&fuzzing->hosts.list);
}

static bool is_live(const struct options *options)
{
	return options->live || options->in_place.pid;
}

static bool is_in_place(const struct options *options)
{
	return is_live(options) || options->target.trace_path || options->in_place.signals ||
	       options->in_place.max_count || options->in_place.after_seconds > 0;
}

static void on_start(void *context)
{
	struct fuzzing *fuzzing = context;
	uwf_known_note_target(&fuzzing->known, uwf_runner_target(fuzzing->campaign.runner)->name);
	uwf_campaign_log_begin(&fuzzing->log, &fuzzing->campaign);
}

static void on_progress(const struct uwf_campaign_options *options,
			const struct uwf_campaign_stats *stats)
{
	uwf_campaign_log_progress(&((struct fuzzing *)options->context)->log, stats);
	uwf_campaign_print_progress(options, stats);
}

static void on_finding(void *context, const struct uwf_kept_finding *kept,
		       const struct uwf_case *kase)
{
	struct fuzzing *fuzzing = context;
	const char *reason = uwf_known_meet(&fuzzing->known, &kase->finding->result);
	fuzzing->cli->found |= !reason;
	uwf_campaign_log_finding(&fuzzing->log, kept->path, kase, reason);
	uwf_campaign_print_kept(kept, kase, reason, fuzzing->cli->json);
}

static void on_signature(void *fuzzing, const struct uwf_result *failure)
{
	uwf_known_note_met(&((struct fuzzing *)fuzzing)->known, failure);
}

static void on_end(void *context, const struct uwf_findings *findings)
{
	struct fuzzing *fuzzing = context;
	if (fuzzing->cli->json)
		fuzzing->ranked = uwf_ranked_json(findings);
	else
		uwf_campaign_print_ranked(findings);
}

static void on_mended(void *fuzzing, const char *signature)
{
	uwf_known_note_mended(&((struct fuzzing *)fuzzing)->known, signature);
}

/** CI systems count from 0 or from 1, so 0/N is taken for N/N. */
static struct uwf_error *parse_shard(const char *text, struct uwf_shard *shard)
{
	UWF_AUTO(uwf_freep) char *copy = uwf_alloc_string(text);
	char *rest = copy;
	uint64_t number, count;
	if (!uwf_number_parse(strsep(&rest, "/"), &number) || !rest ||
	    !uwf_number_parse(rest, &count) || !count || count > SHARDS_MAX || number > count)
		return uwf_usage_error(&uwf_verb_fuzz,
				       "--shard needs I/N, such as 2/8, with I at most N, not '%s'",
				       text);
	*shard = (struct uwf_shard){(number + count - 1) % count, count};
	return NULL;
}

static struct uwf_error *arrange(struct fuzzing *fuzzing, const struct options *options)
{
	struct uwf_cli *cli = fuzzing->cli;
	uint32_t seed = 0;
	bool is_random = !options->seed.given && getrandom(&seed, sizeof(seed), 0) > 0;
	fuzzing->campaign = (struct uwf_campaign_options){
		.folder = options->output,
		.seed = is_random ? seed : options->seed.value,
		.runs = options->runs,
		.seconds =
			options->seconds > 0 || options->runs ? options->seconds : DEFAULT_SECONDS,
		.job_count = options->jobs,
		.corrupt = options->corrupt,
		.mutations = options->mutations,
		.reached = options->no_coverage ? NULL : &fuzzing->log.history.reached,
		.libfuzzer_flags = cli->rest.items,
		.libfuzzer_flag_count = is_live(options) ? 0 : cli->rest.count,
		.observer = &uwf_console,
		.on_start = on_start,
		.on_progress = on_progress,
		.on_finding = on_finding,
		.on_signature = on_signature,
		.on_end = on_end,
		.on_mended = on_mended,
		.context = fuzzing,
	};
	if (options->mutations)
		UWF_TRY(uwf_classes_parse(options->mutations, &fuzzing->campaign.off_classes));
	UWF_TRY(uwf_known_load(options->known, &fuzzing->known));
	if (options->shard && options->hosts)
		return uwf_usage_error(&uwf_verb_fuzz,
				       "--hosts makes its own shards: drop --shard");
	if (!options->hosts)
		return options->shard ? parse_shard(options->shard, &fuzzing->campaign.shard)
				      : NULL;
	fuzzing->hosts = (struct uwf_hosts){.cases = cli->operands.items,
					    .case_count = cli->operands.count,
					    .corpus_path = cli->corpus_path};
	fuzzing->campaign.hosts = &fuzzing->hosts;
	return uwf_host_list_load(options->hosts, &fuzzing->hosts.list);
}

static struct uwf_error *check_in_place(const struct uwf_cli *cli, const struct options *options)
{
	const struct uwf_verb *verb = &uwf_verb_fuzz;
	bool is_rr = options->target.trace_path;
	if (is_rr == is_live(options))
		return uwf_usage_error(
			verb, is_rr ? "give either --rr TRACE or --live"
				    : "--signal, --max and --after need --rr TRACE or --live");
	if (options->target.name)
		return uwf_usage_error(verb, "the program's own handlers are the target: drop -t");
	if (cli->operands.count)
		return uwf_usage_error(verb,
				       is_rr ? "--rr takes its cases from the trace, not from '%s'"
					     : "put '--' before the command '%s'",
				       cli->operands.items[0]);
	if (!is_rr && !options->in_place.pid == !cli->rest.count)
		return uwf_usage_error(verb, "--live needs either -p PID or -- COMMAND");
	return NULL;
}

static struct uwf_error *offer(void *context, struct uwf_case *kase, const char *path)
{
	(void)path;
	struct fuzzing *fuzzing = context;
	const struct uwf_target_info *target = uwf_runner_target(fuzzing->campaign.runner);
	if (uwf_case_filter_admits(&fuzzing->filter, &target, 1, kase))
		uwf_bases_offer(&fuzzing->bases, kase);
	else
		uwf_case_destroy(kase);
	return NULL;
}

static struct uwf_error *find_bases(struct fuzzing *fuzzing, const struct options *options)
{
	struct uwf_cli *cli = fuzzing->cli;
	fuzzing->bases = (struct uwf_bases){.seed = fuzzing->campaign.seed,
					    .shard_index = fuzzing->campaign.shard.index};
	if (!is_in_place(options)) {
		UWF_TRY(uwf_cases_each(cli, true, offer, fuzzing));
		return uwf_case_filter_report(&fuzzing->filter, &uwf_console);
	}
	struct uwf_in_place_options in_place = options->in_place;
	in_place.argv = options->live && !in_place.pid ? cli->rest.items : NULL;
	if (in_place.pid)
		UWF_TRY(uwf_tracer_child_start());
	return uwf_in_place_offer_bases(&fuzzing->campaign, &in_place, &fuzzing->bases,
					&fuzzing->program);
}

/** Each job runs every case as it is before it mutates any, and that may take all of its budget. */
static struct uwf_error *check_mutated(const struct fuzzing *fuzzing,
				       const struct uwf_campaign_stats *stats)
{
	size_t count = fuzzing->bases.count;
	if (stats->mutated_count >= stats->execs - stats->mutated_count ||
	    uwf_console.interrupted())
		return NULL;
	if (fuzzing->campaign.mutations && !stats->mutated_count && !stats->finding_count &&
	    stats->execs > count * uwf_max(fuzzing->campaign.job_count, 1))
		return uwf_error_hint(
			uwf_error_create(
				"nothing was mutated: no class of --mutations %s fits these cases",
				fuzzing->campaign.mutations),
			"Choose more classes. Some are only for aarch64, or for runs in place.");
	UWF_FORMAT(step,
		   "A campaign runs its %zu case%s unedited first. Give it more %s, or shrink "
		   "the corpus with 'unwindfuzz prune'.",
		   UWF_COUNTED(count),
		   stats->execs == fuzzing->campaign.runs ? "--runs" : "--time");
	if (!stats->mutated_count && stats->execs < count && !stats->finding_count)
		return uwf_error_hint(
			uwf_error_create("nothing was mutated: the campaign ended after %" PRIu64
					 " of the %zu unedited cases",
					 stats->execs, count),
			"%s", step);
	uwf_console.notice("warning: %" PRIu64 " of the %" PRIu64 " runs were mutated",
			   stats->mutated_count, stats->execs);
	uwf_console.notice("  %s", step);
	return NULL;
}

static struct uwf_error *check_tested(const struct fuzzing *fuzzing,
				      const struct uwf_campaign_stats *stats)
{
	const struct uwf_target_spec *spec = uwf_runner_spec(fuzzing->campaign.runner);
	const struct uwf_target_info *target = uwf_runner_target(fuzzing->campaign.runner);
	uwf_tested_warn_of_walks(&stats->tested, target->name);
	uwf_tested_warn_of_candidates(&stats->tested, target->name);
	// Unconfirmed failures do not count as tested cases.
	uint64_t counts[UWF_VERDICT_COUNT] = {
		[UWF_VERDICT_OK] = stats->verdict_counts[UWF_VERDICT_OK],
		[UWF_VERDICT_INCOMPLETE] = stats->execs,
		[UWF_VERDICT_CRASH] = stats->execs ? stats->finding_count : 0,
	};
	UWF_TRY(uwf_tested_check_verdicts(counts));
	UWF_TRY(check_mutated(fuzzing, stats));
	if (stats->finding_count)
		return NULL;
	if (uwf_target_runs_recorded_code(spec->name) && !stats->tested.with_frames_count) {
		uwf_console.notice(
			"warning: the handlers stored no return address, so they may not "
			"have unwound at all");
		uwf_console.notice(
			"  Start the program's profiler, or choose its signal with --signal.");
	}
	UWF_AUTO(uwf_idle_sample_deinit) struct uwf_idle_sample sample = {0};
	UWF_EACH(base, fuzzing->bases.items, fuzzing->bases.count)
		if (uwf_runner_can_run(fuzzing->campaign.runner, base->kase))
			uwf_idle_sample_offer(&sample, base->kase->snapshot);
	return uwf_tested_check_target(&stats->tested, spec, target, &sample);
}

static struct uwf_error *fuzz(struct fuzzing *fuzzing, const struct options *options)
{
	struct uwf_campaign_options *campaign = &fuzzing->campaign;
	UWF_TRY(arrange(fuzzing, options));
	if (is_in_place(options))
		UWF_TRY(check_in_place(fuzzing->cli, options));
	struct uwf_target_spec spec =
		uwf_target_options_spec(&options->target, UWF_IN_PLACE_TARGET, NULL);
	bool needs_spread = options->hosts || (options->jobs > 1 && !is_in_place(options));
	if (needs_spread && !uwf_target_can_spread(spec.name))
		return uwf_usage_error(&uwf_verb_fuzz,
				       "a campaign on '%s' cannot be split so: drop %s", spec.name,
				       options->hosts ? "--hosts" : "-j");
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_runner_create(&spec, &runner));
	campaign->runner = runner;
	if (options->mutations && uwf_target_is_decoder(uwf_runner_target(runner)->flags))
		return uwf_usage_error(&uwf_verb_fuzz,
				       "--mutations has no classes for a decoder: drop it");
	UWF_TRY(find_bases(fuzzing, options));
	uwf_bases_finish(&fuzzing->bases);
	if (!fuzzing->bases.count)
		return uwf_cases_none_error(fuzzing->cli);

	uwf_campaign_print_start(campaign, &fuzzing->bases);
	struct uwf_campaign_stats stats;
	struct uwf_error *err = uwf_campaign_run(campaign, &fuzzing->bases, &stats);
	if (stats.execs || !err)
		uwf_campaign_print_summary(&stats, &fuzzing->known, campaign, fuzzing->ranked);
	struct uwf_error *untested = err ? NULL : check_tested(fuzzing, &stats);
	fuzzing->log.history.tested_nothing = untested;
	uwf_campaign_log_end(&fuzzing->log, &stats, err);
	return err ? err : untested;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if ((!options->target.name && !is_in_place(options)) || !options->output)
		return uwf_usage_error(&uwf_verb_fuzz, "%s is missing",
				       options->output ? "-t TARGET" : "-o DIR");
	UWF_AUTO(fuzzing_deinit)
	struct fuzzing fuzzing = {.cli = cli, .log.outputs = &options->reports};
	UWF_TRY(uwf_report_begin(&fuzzing.log.report, &options->reports, cli));
	struct uwf_error *err = fuzz(&fuzzing, options);
	uwf_program_see_out(&fuzzing.program);
	return uwf_report_end(&fuzzing.log.report, &options->reports, &fuzzing.known, err);
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS,
	UWF_OPTION("output", 'o', TEXT, output, "DIR",
		   "where findings go, and what the campaign resumes from"),
	UWF_OPTION("time", 0, SECONDS, seconds, "SECONDS",
		   "stop after this long (default 60, without --runs)"),
	UWF_OPTION("runs", 0, COUNT, runs, "N", "stop after N cases", .max = INT64_MAX),
	UWF_OPTION("seed", 0, NUMBER, seed, "N", "repeat a campaign (default: random)"),
	UWF_OPTION("corrupt", 0, FLAG, corrupt, NULL,
		   "also break unwind tables, and write arbitrary bytes"),
	UWF_OPTION("mutations", 0, TEXT, mutations, "CLASS,...",
		   "only these, such as bad-pc; or all but some, as in no-arguments"),
	UWF_OPTION("no-coverage", 0, FLAG, no_coverage, NULL,
		   "plant no breakpoints on the target's blocks"),
	UWF_OPTION("live", 0, FLAG, live, NULL,
		   "fuzz the signal handlers of a running program, in forks of it"),
	UWF_OPTION("pid", 'p', COUNT, in_place.pid, "PID", "with --live: attach to this process",
		   .max = INT32_MAX),
	UWF_OPTION("signal", 0, SIGNALS, in_place.signals, "NAME,...",
		   "in place: only these (default: all but the fatal ones)"),
	UWF_OPTION("max", 0, COUNT, in_place.max_count, "N",
		   "in place: take N signals (default 16 live; of a trace, all that fit)",
		   .max = 1 << 20),
	UWF_OPTION("after", 0, SECONDS, in_place.after_seconds, "SECONDS",
		   "in place: take no signal from the first SECONDS of the run"),
	UWF_KNOWN_OPTION,
	UWF_REPORT_OPTIONS,
	UWF_OPTION("jobs", 'j', COUNT, jobs, "N", "use N cores (default 1, and with --hosts all)",
		   .max = UWF_JOBS_MAX),
	UWF_OPTION("shard", 0, TEXT, shard, "I/N",
		   "run one of N parts, whose folders can be copied together"),
	UWF_OPTION("hosts", 0, TEXT, hosts, "FILE",
		   "run a shard on each of these machines, over ssh"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_fuzz = {
	.name = "fuzz",
	.usage = "(-t TARGET [CASE...] | --rr TRACE | --live) -o DIR [OPTIONS] "
		 "[-- LIBFUZZER_FLAGS | -- COMMAND...]",
	.summary = "Mutate the corpus, and save one confirmed case for each way the target fails",
	.example = "fuzz -t libgcc -c corpus --time 5 -o found",
	.options = options,
	.max_operands = SIZE_MAX,
	.takes_rest = true,
	.run = run,
};
