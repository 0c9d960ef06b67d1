/** Follows a campaign: keeps its history on disk, and gathers its report. */
#pragma once

#include "fuzz/campaign.h"
#include "report/output.h"

/** Set the first member and leave the rest zero. */
struct uwf_campaign_log {
	const struct uwf_report_options *outputs;
	struct uwf_report report;

	const struct uwf_campaign_options *campaign;
	struct uwf_history history;
	/** The history files that were there before a campaign on other hosts. */
	struct uwf_strings earlier_paths;
	/** On the monotonic clock, until the fuzzing starts, and then 0. */
	double begun_seconds;
	double saved_seconds;
};

void uwf_campaign_log_deinit(struct uwf_campaign_log *log);

/**
 * @campaign is borrowed until
 * uwf_campaign_log_end().
 */
void uwf_campaign_log_begin(struct uwf_campaign_log *log,
			    const struct uwf_campaign_options *campaign);

void uwf_campaign_log_progress(struct uwf_campaign_log *log,
			       const struct uwf_campaign_stats *stats);

/** @known_reason is NULL for a new finding. */
void uwf_campaign_log_finding(struct uwf_campaign_log *log, const char *path,
			      const struct uwf_case *kase, const char *known_reason);

/**
 * Saves the history, if there is one, and moves it to the report. A failure to save is shown as a
 * problem.
 */
void uwf_campaign_log_end(struct uwf_campaign_log *log, const struct uwf_campaign_stats *stats,
			  bool failed);
