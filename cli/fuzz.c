#include "cli/cases.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "cli/diet.h"
#include "cli/in_place.h"
#include "cli/known.h"
#include "cli/report/campaign_log.h"
#include "core/text.h"
#include "fuzz/campaign.h"
#include "fuzz/hosts.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#define DEFAULT_SECONDS 60.0
enum { SHARDS_MAX = 1000000 };

struct options {
	struct uwf_target_options target;
	struct uwf_in_place_options in_place;
	struct uwf_report_options reports;
	const char *output, *known, *shard, *hosts;
	double seconds;
	uint64_t runs, jobs;
	struct uwf_maybe_number seed;
	bool corrupt;
};

/** The context of the campaign's calls. */
struct fuzzing {
	struct uwf_cli *cli;
	struct uwf_gate gate;
	struct uwf_hosts hosts;
	const struct uwf_campaign_options *campaign;
	struct uwf_campaign_log log;
};

static void fuzzing_deinit(struct fuzzing *fuzzing)
{
	uwf_gate_deinit(&fuzzing->gate);
	uwf_campaign_log_deinit(&fuzzing->log);
	uwf_host_list_deinit(&fuzzing->hosts.list);
}

static struct uwf_error *offer(void *bases, struct uwf_case *kase)
{
	uwf_bases_offer(bases, kase);
	return NULL;
}

static double rate(const struct uwf_campaign_stats *stats)
{
	return stats->seconds > 0 ? (double)stats->execs / stats->seconds : 0;
}

static void on_progress(const struct uwf_campaign_options *options,
			const struct uwf_campaign_stats *stats)
{
	uwf_campaign_log_progress(&((struct fuzzing *)options->context)->log, stats);
	if (!uwf_status_is_due())
		return;
	if (options->hosts && options->seconds > stats->seconds)
		uwf_status_show("the hosts are at work, %.0f s left",
				options->seconds - stats->seconds);
	else if (options->hosts)
		uwf_status_show("waiting for the hosts, %.0f s so far", stats->seconds);
	if (!stats->execs)
		return;
	double by_time = options->seconds - stats->seconds;
	double by_runs = (double)(options->runs - stats->execs) / rate(stats);
	double left =
		options->runs && (options->seconds <= 0 || by_runs < by_time) ? by_runs : by_time;
	uwf_status_show("%" PRIu64 " case%s, %.0f a second, %" PRIu64 " finding%s, %.0f s left",
			stats->execs, uwf_plural(stats->execs), rate(stats), stats->finding_count,
			uwf_plural(stats->finding_count), left > 0 ? left : 0);
}

static void on_finding(void *context, const char *path, const struct uwf_case *kase)
{
	struct fuzzing *fuzzing = context;
	const struct uwf_result *result = &kase->finding->result;
	const char *grade = uwf_grade_name(uwf_edits_grade(&kase->edits));
	const char *reason = uwf_gate_admit(&fuzzing->gate, result->signature);
	uwf_campaign_log_finding(&fuzzing->log, path, kase, reason);
	if (fuzzing->cli->json)
		uwf_print_json(json_pack("{so ss so ss so}", "file", uwf_json_text(path), "verdict",
					 uwf_verdict_name(result->verdict), "signature",
					 uwf_json_text(result->signature), "grade", grade, "known",
					 uwf_json_text(reason)));
	else
		uwf_print_line("%s  %s  %s%s%s", path, grade, result->signature,
			       reason ? "  known: " : "", reason ? reason : "");
	fflush(stdout);
}

static void on_target(void *context, const char *name)
{
	struct fuzzing *fuzzing = context;
	uwf_known_note_target(&fuzzing->gate.known, name);
	uwf_campaign_log_begin(&fuzzing->log, fuzzing->campaign, name);
}

static void on_mended(void *fuzzing, const char *signature)
{
	uwf_known_note_mended(&((struct fuzzing *)fuzzing)->gate.known, signature);
}

static json_t *summary_json(const struct uwf_gate *gate, const struct uwf_campaign_stats *stats,
			    uint64_t seed)
{
	json_t *verdicts = json_object();
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		json_object_set_new(verdicts, uwf_verdict_name(verdict),
				    json_integer((json_int_t)stats->verdict_counts[verdict]));
	return json_pack("{sI sf sI sf sI sI sI so sI so sb sI}", "execs", (json_int_t)stats->execs,
			 "seconds", stats->seconds, "findings", (json_int_t)stats->finding_count,
			 "mean_frames", stats->mean_frames, "incomplete",
			 (json_int_t)stats->verdict_counts[UWF_VERDICT_INCOMPLETE], "seed",
			 (json_int_t)seed, "coverage", (json_int_t)stats->coverage, "verdicts",
			 verdicts, "new", (json_int_t)gate->new_count, "stale",
			 uwf_gate_stale_json(gate), "interrupted", uwf_console.interrupted(),
			 "probes", (json_int_t)stats->probe_count);
}

static void summarize(const struct fuzzing *fuzzing, const struct uwf_campaign_stats *stats,
		      uint64_t seed)
{
	// A decoder reports no frames.
	char frames[48] = "";
	if (stats->mean_frames > 0)
		snprintf(frames, sizeof(frames), ", %.1f frames each", stats->mean_frames);
	uwf_console.notice("%s%" PRIu64 " case%s in %.1f s (%.0f a second%s): %" PRIu64
			   " finding%s",
			   uwf_console.interrupted() ? "interrupted after " : "", stats->execs,
			   uwf_plural(stats->execs), stats->seconds, rate(stats), frames,
			   stats->finding_count, uwf_plural(stats->finding_count));
	uwf_gate_summarize(&fuzzing->gate);
	if (fuzzing->cli->json)
		uwf_print_json(summary_json(&fuzzing->gate, stats, seed));
}

/** A quick run's failure that was never confirmed tested nothing. */
static struct uwf_error *check_tested(const struct uwf_campaign_stats *stats)
{
	uint64_t counts[UWF_VERDICT_COUNT] = {
		[UWF_VERDICT_OK] = stats->verdict_counts[UWF_VERDICT_OK],
		[UWF_VERDICT_INCOMPLETE] = stats->execs,
		[UWF_VERDICT_CRASH] = stats->execs ? stats->finding_count : 0,
	};
	return uwf_cases_check_tested(counts);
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

/** Fills in how the work is spread, and whom it is reported to. */
static struct uwf_error *arrange(struct fuzzing *fuzzing, const struct options *options,
				 struct uwf_campaign_options *campaign)
{
	struct uwf_cli *cli = fuzzing->cli;
	campaign->job_count = options->jobs;
	campaign->observer = &uwf_console;
	campaign->on_progress = on_progress;
	campaign->on_finding = on_finding;
	campaign->on_target = on_target;
	campaign->on_mended = on_mended;
	campaign->context = fuzzing;
	fuzzing->campaign = campaign;
	UWF_TRY(uwf_gate_init(&fuzzing->gate, cli, options->known));
	if (options->shard && options->hosts)
		return uwf_usage_error(&uwf_verb_fuzz,
				       "--hosts makes its own shards: drop --shard");
	if (options->shard)
		return parse_shard(options->shard, &campaign->shard);
	if (!options->hosts)
		return NULL;
	fuzzing->hosts = (struct uwf_hosts){.cases = cli->operands.items,
					    .case_count = cli->operands.count,
					    .corpus_path = cli->corpus_path};
	campaign->hosts = &fuzzing->hosts;
	return uwf_host_list_load(options->hosts, &fuzzing->hosts.list);
}

static bool is_in_place(const struct options *options)
{
	return uwf_in_place_is_asked(&options->in_place, &options->target);
}

static uint64_t choose_seed(const struct options *options)
{
	uint32_t seed = 0;
	if (options->seed.given || getrandom(&seed, sizeof(seed), 0) < 0)
		return options->seed.value;
	return seed;
}

static void warn_of_corrupt_bases(const struct uwf_bases *bases)
{
	size_t count = 0;
	for (size_t i = 0; i < bases->count; i++)
		count += uwf_edits_grade(&bases->items[i].kase->edits) == UWF_GRADE_CORRUPT;
	if (count)
		uwf_console.notice(
			"leaving out the corrupt edits of %zu case%s: --corrupt runs them", count,
			uwf_plural(count));
}

static struct uwf_error *fuzz(struct fuzzing *fuzzing, const struct options *options)
{
	struct uwf_cli *cli = fuzzing->cli;
	struct uwf_campaign_options campaign = {
		.target = uwf_target_options_spec(&options->target, NULL),
		.folder = options->output,
		.seed = choose_seed(options),
		.runs = options->runs,
		.seconds =
			options->seconds > 0 || options->runs ? options->seconds : DEFAULT_SECONDS,
		.corrupt = options->corrupt,
		.libfuzzer_flags = cli->rest.items,
		.libfuzzer_flag_count = cli->rest.count,
	};
	UWF_TRY(arrange(fuzzing, options, &campaign));
	UWF_AUTO(uwf_bases_deinit)
	struct uwf_bases bases = {.seed = campaign.seed, .shard_index = campaign.shard.index};
	UWF_AUTO(uwf_in_place_deinit) struct uwf_in_place in_place = {0};
	UWF_TRY(is_in_place(options)
			? uwf_in_place_begin(&in_place, cli, &options->in_place, &campaign, &bases)
			: uwf_diet_each(cli, &campaign.target, offer, &bases));
	uwf_bases_finish(&bases);
	if (!bases.count)
		return uwf_cases_none_error(cli);
	if (bases.thinning)
		uwf_console.notice("the seed picks %zu of the %" PRIu64
				   " cases, since not all fit in memory",
				   bases.count, bases.offered_count);
	if (!options->corrupt)
		warn_of_corrupt_bases(&bases);
	uwf_console.notice("fuzzing %s from %zu case%s, with --seed %" PRIu64, campaign.target.name,
			   bases.count, uwf_plural(bases.count), bases.seed);
	struct uwf_campaign_stats stats;
	struct uwf_error *err =
		uwf_in_place_end(&in_place, uwf_campaign_run(&campaign, &bases, &stats));
	uwf_campaign_log_end(&fuzzing->log, &stats, err);
	if (stats.execs || !err)
		summarize(fuzzing, &stats, bases.seed);
	return err ? err : check_tested(&stats);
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
	return uwf_report_end(&fuzzing.log.report, &options->reports, &fuzzing.gate.known, err);
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS(struct options),
	{"output", 'o', UWF_OPTION_TEXT, offsetof(struct options, output), "DIR",
	 "where findings go, and what the campaign resumes from", 0},
	{"time", 0, UWF_OPTION_SECONDS, offsetof(struct options, seconds), "SECONDS",
	 "stop after this long (default 60, without --runs)", 0},
	{"runs", 0, UWF_OPTION_COUNT, offsetof(struct options, runs), "N", "stop after N cases",
	 INT64_MAX},
	{"seed", 0, UWF_OPTION_NUMBER, offsetof(struct options, seed), "N",
	 "repeat a campaign (default: random)", 0},
	{"corrupt", 0, UWF_OPTION_FLAG, offsetof(struct options, corrupt), NULL,
	 "also break unwind tables, and write arbitrary bytes", 0},
	UWF_IN_PLACE_OPTIONS(struct options),
	UWF_KNOWN_OPTION(struct options),
	UWF_REPORT_OPTIONS(struct options),
	{"jobs", 'j', UWF_OPTION_COUNT, offsetof(struct options, jobs), "N",
	 "use N cores (default 1, and with --hosts all)", UWF_JOBS_MAX},
	{"shard", 0, UWF_OPTION_TEXT, offsetof(struct options, shard), "I/N",
	 "run one of N parts, whose folders can be copied together", 0},
	{"hosts", 0, UWF_OPTION_TEXT, offsetof(struct options, hosts), "FILE",
	 "run a shard on each of these machines, over ssh", 0},
	{0},
};

const struct uwf_verb uwf_verb_fuzz = {
	.name = "fuzz",
	.usage = "(-t TARGET [CASE...] | --rr TRACE | --live) -o DIR [OPTIONS] "
		 "[-- LIBFUZZER_FLAGS | -- COMMAND...]",
	.summary = "Mutate the corpus, and save one confirmed case for each way the target fails",
	.example = "fuzz -t libgcc -c corpus --time 5 -o found",
	.options = options,
	.options_size = sizeof(struct options),
	.max_operands = SIZE_MAX,
	.takes_rest = true,
	.run = run,
};
