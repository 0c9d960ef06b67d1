#include "cli/cases.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "core/text.h"
#include "fuzz/campaign.h"

#include <inttypes.h>
#include <sys/random.h>

#define DEFAULT_SECONDS 60.0

struct options {
	struct uwf_target_options target;
	const char *output;
	double seconds;
	uint64_t runs;
	struct uwf_maybe_number seed;
	bool corrupt;
};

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
	if (!uwf_status_is_due() || !stats->execs)
		return;
	double by_time = options->seconds - stats->seconds;
	double by_runs = (double)(options->runs - stats->execs) / rate(stats);
	double left =
		options->runs && (options->seconds <= 0 || by_runs < by_time) ? by_runs : by_time;
	uwf_status_show("%" PRIu64 " cases, %.0f a second, %" PRIu64 " finding%s, %.0f s left",
			stats->execs, rate(stats), stats->finding_count,
			uwf_plural(stats->finding_count), left > 0 ? left : 0);
}

static void on_finding(void *context, const char *path, const struct uwf_case *kase)
{
	struct uwf_cli *cli = context;
	const struct uwf_result *result = &kase->finding->result;
	const char *grade = uwf_grade_name(uwf_edits_grade(&kase->edits));
	cli->found = true;
	if (cli->json)
		uwf_print_json(json_pack("{so ss so ss}", "file", uwf_json_text(path), "verdict",
					 uwf_verdict_name(result->verdict), "signature",
					 uwf_json_text(result->signature), "grade", grade));
	else
		uwf_print_line("%s  %s  %s", path, grade, result->signature);
	fflush(stdout);
}

static void summarize(const struct uwf_cli *cli, const struct uwf_campaign_stats *stats,
		      uint64_t seed)
{
	uwf_console.notice("%" PRIu64 " cases in %.1f s (%.0f a second, %.1f frames each): %" PRIu64
			   " finding%s",
			   stats->execs, stats->seconds, rate(stats), stats->mean_frames,
			   stats->finding_count, uwf_plural(stats->finding_count));
	if (cli->json)
		uwf_print_json(json_pack("{sI sf sI sf sI sI}", "execs", (json_int_t)stats->execs,
					 "seconds", stats->seconds, "findings",
					 (json_int_t)stats->finding_count, "mean_frames",
					 stats->mean_frames, "incomplete",
					 (json_int_t)stats->verdict_counts[UWF_VERDICT_INCOMPLETE],
					 "seed", (json_int_t)seed));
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

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if (!options->target.name || !options->output)
		return uwf_usage_error(&uwf_verb_fuzz, "%s is missing",
				       options->output ? "-t TARGET" : "-o DIR");
	UWF_AUTO(uwf_bases_deinit) struct uwf_bases bases = {.seed = choose_seed(options)};
	UWF_TRY(uwf_cases_each(cli, true, offer, &bases));
	uwf_bases_finish(&bases);
	if (!bases.count)
		return uwf_cases_none_error(cli);
	struct uwf_campaign_options campaign = {
		.target = uwf_target_options_spec(&options->target, NULL),
		.folder = options->output,
		.seed = bases.seed,
		.runs = options->runs,
		.seconds =
			options->seconds > 0 || options->runs ? options->seconds : DEFAULT_SECONDS,
		.corrupt = options->corrupt,
		.libfuzzer_flags = cli->rest.items,
		.libfuzzer_flag_count = cli->rest.count,
		.observer = &uwf_console,
		.on_progress = on_progress,
		.on_finding = on_finding,
		.context = cli,
	};
	if (bases.thinning)
		uwf_console.notice("the seed picks %zu of the %" PRIu64
				   " cases, since not all fit in memory",
				   bases.count, bases.offered_count);
	if (!options->corrupt)
		warn_of_corrupt_bases(&bases);
	uwf_console.notice("fuzzing %s from %zu case%s, with --seed %" PRIu64, campaign.target.name,
			   bases.count, uwf_plural(bases.count), bases.seed);
	struct uwf_campaign_stats stats;
	struct uwf_error *err = uwf_campaign_run(&campaign, &bases, &stats);
	if (stats.execs || !err)
		summarize(cli, &stats, bases.seed);
	return err ? err : uwf_cases_check_tested(stats.verdict_counts);
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS(struct options),
	{"output", 'o', UWF_OPTION_TEXT, offsetof(struct options, output), "DIR",
	 "where findings go", 0},
	{"time", 0, UWF_OPTION_SECONDS, offsetof(struct options, seconds), "SECONDS",
	 "stop after this long (default 60, without --runs)", 0},
	{"runs", 0, UWF_OPTION_COUNT, offsetof(struct options, runs), "N", "stop after N cases",
	 INT64_MAX},
	{"seed", 0, UWF_OPTION_NUMBER, offsetof(struct options, seed), "N",
	 "repeat a campaign (default: random)", 0},
	{"corrupt", 0, UWF_OPTION_FLAG, offsetof(struct options, corrupt), NULL,
	 "also break unwind tables, and write arbitrary bytes", 0},
	{0},
};

const struct uwf_verb uwf_verb_fuzz = {
	.name = "fuzz",
	.usage = "-t TARGET -o DIR [OPTIONS] [CASE...] [-- LIBFUZZER_FLAGS]",
	.summary = "Mutate the corpus, and save one confirmed case for each way the target fails",
	.example = "fuzz -t libgcc -c corpus --time 5 -o found",
	.options = options,
	.options_size = sizeof(struct options),
	.max_operands = SIZE_MAX,
	.takes_rest = true,
	.run = run,
};
