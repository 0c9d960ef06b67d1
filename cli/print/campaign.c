#include "cli/print/campaign.h"

#include "base/text.h"
#include "cli/common/console.h"
#include "cli/common/known.h"
#include "cli/common/tested.h"
#include "cli/print/result.h"
#include "core/cause/rank.h"
#include "fuzz/output/tested_json.h"
#include "report/describe/cause.h"

#include <inttypes.h>

#define ALSO_UNEDITED "its signature was also reached unedited"

void uwf_campaign_print_start(const struct uwf_campaign_options *options,
			      const struct uwf_bases *bases)
{
	if (bases->thinning)
		uwf_console.notice("the seed picks %zu of the %" PRIu64
				   " cases, since not all fit in memory",
				   bases->count, bases->offered_count);
	size_t count = 0;
	for (size_t i = 0; i < bases->count && !options->corrupt; i++)
		count += uwf_edits_grade(&bases->items[i].kase->edits) == UWF_GRADE_CORRUPT;
	if (count)
		uwf_console.notice(
			"leaving out the corrupt edits of %zu case%s: --corrupt runs them",
			UWF_COUNTED(count));
	uwf_console.notice("fuzzing %s from %zu case%s, with --seed %" PRIu64,
			   uwf_runner_spec(options->runner)->name, UWF_COUNTED(bases->count),
			   bases->seed);
}

json_t *uwf_finding_json(const char *path, const struct uwf_case *kase, const char *known_reason)
{
	const struct uwf_result *result = &kase->finding->result;
	return json_pack(
		"{so ss so ss so so sI}", "file", uwf_json_text(path), "verdict",
		uwf_verdict_name(result->verdict), "signature", uwf_json_text(result->signature),
		"grade", uwf_grade_name(uwf_edits_grade(&kase->edits)), "known",
		uwf_json_text(known_reason), "cause", uwf_describe_cause_json(&result->cause),
		"rank", (json_int_t)uwf_case_rank(kase));
}

json_t *uwf_verdict_counts_json(const uint64_t counts[UWF_VERDICT_COUNT])
{
	json_t *verdicts = json_object();
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		json_object_set_new(verdicts, uwf_verdict_name(verdict),
				    json_integer((json_int_t)counts[verdict]));
	return verdicts;
}

void uwf_campaign_print_finding(const char *path, const struct uwf_case *kase,
				const char *known_reason, bool json)
{
	if (json) {
		uwf_print_json(uwf_finding_json(path, kase, known_reason));
	} else {
		uwf_print_line("%s  %s  %s%s%s", path,
			       uwf_grade_name(uwf_edits_grade(&kase->edits)),
			       kase->finding->result.signature, known_reason ? "  known: " : "",
			       known_reason ? known_reason : "");
		uwf_print_cause(&kase->finding->result.cause);
	}
	fflush(stdout);
}

void uwf_campaign_print_kept(const struct uwf_kept_finding *kept, const struct uwf_case *kase,
			     const char *known_reason, bool json)
{
	if (json) {
		json_t *object = uwf_finding_json(kept->path, kase, known_reason);
		json_object_set_new(object, "also_unedited", json_boolean(kept->also_unedited));
		uwf_print_json(object);
	} else {
		uwf_campaign_print_finding(kept->path, kase, known_reason, false);
		if (kept->also_unedited)
			uwf_print_line("  " ALSO_UNEDITED);
	}
	fflush(stdout);
}

void uwf_campaign_print_ranked(const struct uwf_findings *findings)
{
	if (findings->count < 2)
		return;
	uwf_console.notice("findings by rank, the likeliest in the field first:");
	for (size_t i = 0; i < findings->count; i++) {
		const struct uwf_kept_finding *kept = findings->kept[i];
		uwf_console.notice("%3zu. %s  %s%s", i + 1, kept->path,
				   kept->cause.id ? kept->cause.text : kept->signature,
				   kept->also_unedited ? " (" ALSO_UNEDITED ")" : "");
	}
}

json_t *uwf_ranked_json(const struct uwf_findings *findings)
{
	json_t *list = json_array();
	for (size_t i = 0; i < findings->count; i++) {
		const struct uwf_kept_finding *kept = findings->kept[i];
		json_array_append_new(list, json_pack("{so sI sb}", "cause",
						      uwf_json_text(kept->cause.id), "rank",
						      (json_int_t)kept->rank, "also_unedited",
						      kept->also_unedited));
	}
	return list;
}

static double rate(const struct uwf_campaign_stats *stats)
{
	return stats->seconds > 0 ? (double)stats->execs / stats->seconds : 0;
}

void uwf_campaign_print_progress(const struct uwf_campaign_options *options,
				 const struct uwf_campaign_stats *stats)
{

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
			UWF_COUNTED(stats->execs), rate(stats), UWF_COUNTED(stats->finding_count),
			left > 0 ? left : 0);
}

static json_t *summary_json(const struct uwf_known *known, const struct uwf_campaign_stats *stats,
			    uint64_t seed)
{
	json_t *verdicts = uwf_verdict_counts_json(stats->verdict_counts);
	json_t *line = json_pack(
		"{sI sf sI sf sI sI sI so sI so sb sI sI}", "execs", (json_int_t)stats->execs,
		"seconds", stats->seconds, "findings", (json_int_t)stats->finding_count,
		"mean_frames", stats->mean_frames, "incomplete",
		(json_int_t)stats->verdict_counts[UWF_VERDICT_INCOMPLETE], "seed", (json_int_t)seed,
		"coverage", (json_int_t)stats->coverage, "verdicts", verdicts, "new",
		(json_int_t)known->new_count, "stale", uwf_known_stale_json(known), "interrupted",
		uwf_console.interrupted(), "probes", (json_int_t)stats->probe_count, "mutated",
		(json_int_t)stats->mutated_count);
	return uwf_tested_put_json(&stats->tested, line);
}

void uwf_campaign_print_summary(const struct uwf_campaign_stats *stats,
				const struct uwf_known *known,
				const struct uwf_campaign_options *options, json_t *ranked)
{
	// A decoder reports no frames.
	char frames[48] = "";
	if (stats->mean_frames > 0)
		snprintf(frames, sizeof(frames), ", %.1f frames each", stats->mean_frames);
	uwf_console.notice("%s%" PRIu64 " case%s in %.1f s (%.0f a second%s): %" PRIu64
			   " finding%s",
			   uwf_console.interrupted() ? "interrupted after " : "",
			   UWF_COUNTED(stats->execs), stats->seconds, rate(stats), frames,
			   stats->finding_count, uwf_plural(stats->finding_count));
	uwf_tested_print(&stats->tested, NULL);
	const struct uwf_reached *reached =
		options->reached ? options->reached : &(struct uwf_reached){0};
	UWF_EACH(module, reached->modules, reached->module_count) {
		UWF_AUTO(uwf_freep) char *counts = uwf_reached_describe(module);
		uwf_console.notice("reached in %s: %s", module->name, counts);
	}
	uwf_known_summarize(known);
	if (!ranked)
		return;
	json_t *line = summary_json(known, stats, options->seed);
	json_object_set(line, "ranked", ranked);
	json_object_set_new(line, "reached", uwf_reached_json(reached));
	uwf_print_json(line);
}
