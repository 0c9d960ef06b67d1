#include "report/campaign_log.h"

#include "report/collect.h"
#include "report/command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// What a campaign that is killed can lose of its history.
#define SAVE_GAP_SECONDS 5.0

void uwf_campaign_log_deinit(struct uwf_campaign_log *log)
{
	uwf_report_deinit(&log->report);
	uwf_history_deinit(&log->history);
	uwf_strings_deinit(&log->earlier_paths);
}

static void replace(char **text, const char *other)
{
	free(*text);
	*text = other ? uwf_alloc_string(other) : NULL;
}

static void take_arguments(struct uwf_history *history, const struct uwf_target_spec *spec)
{
	replace(&history->target_argument, spec->name);
	replace(&history->library, spec->library);
	replace(&history->allowed_calls, spec->allowed_calls);
}

void uwf_campaign_log_begin(struct uwf_campaign_log *log,
			    const struct uwf_campaign_options *campaign)
{
	log->campaign = campaign;
	log->begun_seconds = uwf_clock_seconds();
	uwf_history_init(&log->history);
	log->history.target = uwf_alloc_string(uwf_runner_target(campaign->runner)->name);
	log->history.seed = campaign->seed;
	take_arguments(&log->history, uwf_runner_spec(campaign->runner));
	if (campaign->hosts)
		log->campaign->observer->problem(
			uwf_history_list(campaign->folder, &log->earlier_paths));
}

static void take_stats(struct uwf_history *history, const struct uwf_campaign_stats *stats)
{
	if (stats->seconds < uwf_history_last(history)->seconds)
		return;
	uwf_history_add_sample(history, (struct uwf_history_sample){stats->seconds, stats->execs,
								    stats->coverage});
	history->tested = stats->tested;
	memcpy(history->verdict_counts, stats->verdict_counts, sizeof(history->verdict_counts));
}

void uwf_campaign_log_progress(struct uwf_campaign_log *log, const struct uwf_campaign_stats *stats)
{
	// The campaign's seconds leave out the time that it took to resume.
	if (log->begun_seconds > 0)
		log->history.started += uwf_clock_seconds() - log->begun_seconds - stats->seconds;
	log->begun_seconds = 0;
	take_stats(&log->history, stats);
	if (log->campaign->hosts || stats->seconds - log->saved_seconds < SAVE_GAP_SECONDS)
		return;
	log->saved_seconds = stats->seconds;
	// If it keeps failing, the last save says so.
	uwf_error_destroy(uwf_history_save(&log->history, log->campaign->folder));
}

/** A corrupt finding is announced when the campaign ends, but its file was written when found. */
static double seconds_when_found(const struct uwf_history *history, const char *path)
{
	double now = uwf_history_last(history)->seconds;
	struct stat status;
	if (stat(path, &status) != 0)
		return now;
	double written = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9 -
			 history->started;
	return written >= 0 && written < now ? written : now;
}

void uwf_campaign_log_finding(struct uwf_campaign_log *log, const char *path,
			      const struct uwf_case *kase, const char *known_reason)
{
	const struct uwf_finding *finding = kase->finding;
	uwf_history_add_sighting(&log->history, finding->result.signature,
				 seconds_when_found(&log->history, path));
	if (!uwf_report_is_wanted(log->outputs))
		return;
	UWF_AUTO(uwf_freep)
	char *command =
		uwf_report_command(kase, path, NULL, uwf_runner_spec(log->campaign->runner));
	uwf_report_add_finding(&log->report,
			       &(struct uwf_report_input){kase, &finding->result, finding->target,
							  finding->build_id, path, command,
							  known_reason});
}

/** Each host sent a history, which names that host's copy of the target. */
static struct uwf_error *adopt_shards(struct uwf_campaign_log *log)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_history_list(log->campaign->folder, &paths));
	for (size_t i = 0; i < paths.count; i++) {
		if (uwf_strings_have(&log->earlier_paths, paths.items[i]))
			continue;
		UWF_AUTO(uwf_history_deinit) struct uwf_history shard = {0};
		UWF_TRY(uwf_history_load(paths.items[i], &shard));
		if (strcmp(shard.target, log->history.target) != 0)
			continue;
		take_arguments(&shard, uwf_runner_spec(log->campaign->runner));
		UWF_TRY(uwf_history_save(&shard, log->campaign->folder));
		uwf_report_add_campaign(&log->report, &shard);
	}
	return NULL;
}

void uwf_campaign_log_end(struct uwf_campaign_log *log, const struct uwf_campaign_stats *stats,
			  bool failed)
{
	if (!log->campaign)
		return;
	if (log->campaign->hosts) {
		log->campaign->observer->problem(adopt_shards(log));
		return;
	}
	take_stats(&log->history, stats);
	log->history.ending = log->campaign->observer->interrupted() ? UWF_ENDING_INTERRUPTED
			      : failed				     ? UWF_ENDING_FAILED
								     : UWF_ENDING_FINISHED;
	log->campaign->observer->problem(uwf_history_save(&log->history, log->campaign->folder));
	uwf_report_add_campaign(&log->report, &log->history);
}
