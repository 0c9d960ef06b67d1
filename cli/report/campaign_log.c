#include "cli/report/campaign_log.h"

#include "cli/console.h"
#include "cli/report/command.h"

#include <string.h>
#include <sys/stat.h>

// What a campaign that is killed can lose of its history.
#define SAVE_GAP_SECONDS 5.0

static char *copy_if_any(const char *text)
{
	return text ? uwf_alloc_string(text) : NULL;
}

void uwf_campaign_log_begin(struct uwf_campaign_log *log,
			    const struct uwf_campaign_options *campaign)
{
	log->campaign = campaign;
	uwf_history_init(&log->history);
	log->history.seed = campaign->seed;
	log->history.target_argument = copy_if_any(campaign->target.name);
	log->history.library = copy_if_any(campaign->target.library);
	log->history.allowed_calls = copy_if_any(campaign->target.allowed_calls);
}

static void take_stats(struct uwf_history *history, const struct uwf_campaign_stats *stats)
{
	if (stats->seconds < uwf_history_last(history)->seconds)
		return;
	uwf_history_add_sample(history, (struct uwf_history_sample){stats->seconds, stats->execs,
								    stats->coverage});
	memcpy(history->verdict_counts, stats->verdict_counts, sizeof(history->verdict_counts));
}

void uwf_campaign_log_progress(struct uwf_campaign_log *log, const char *target,
			       const struct uwf_campaign_stats *stats)
{
	if (!log->history.target)
		log->history.target = copy_if_any(target);
	take_stats(&log->history, stats);
	if (!log->history.target || stats->seconds - log->saved_seconds < SAVE_GAP_SECONDS)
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
	if (!log->history.target)
		log->history.target = uwf_alloc_string(finding->target);
	uwf_history_add_sighting(&log->history, finding->result.signature,
				 seconds_when_found(&log->history, path));
	if (!uwf_report_is_wanted(log->outputs))
		return;
	UWF_AUTO(uwf_freep)
	char *command = uwf_report_command(kase, path, NULL, &log->campaign->target);
	uwf_report_add_finding(log->report,
			       &(struct uwf_report_input){kase, &finding->result, finding->target,
							  finding->build_id, path, command,
							  known_reason});
}

void uwf_campaign_log_end(struct uwf_campaign_log *log, const struct uwf_campaign_stats *stats,
			  bool failed)
{
	UWF_AUTO(uwf_history_deinit) struct uwf_history history = log->history;
	log->history = (struct uwf_history){0};
	if (!history.target)
		return;
	take_stats(&history, stats);
	history.ending = uwf_console.interrupted() ? UWF_ENDING_INTERRUPTED
			 : failed		   ? UWF_ENDING_FAILED
						   : UWF_ENDING_FINISHED;
	struct uwf_error *err = uwf_history_save(&history, log->campaign->folder);
	if (err)
		uwf_console.problem(err);
	uwf_report_add_campaign(log->report, &history);
}
