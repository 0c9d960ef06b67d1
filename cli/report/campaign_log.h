/** Follows a campaign: keeps its history on disk, and gathers its report. */
#pragma once

#include "cli/report/output.h"
#include "fuzz/campaign.h"

/** Set the first two members and leave the rest zero. */
struct uwf_campaign_log {
	const struct uwf_report_options *outputs;
	struct uwf_report *report;

	const struct uwf_campaign_options *campaign;
	struct uwf_history history;
	double saved_seconds;
};

/** @campaign is borrowed until uwf_campaign_log_end(). */
void uwf_campaign_log_begin(struct uwf_campaign_log *log,
			    const struct uwf_campaign_options *campaign);

/** Call it many times a second. @target is the target's own name, or NULL until that is known. */
void uwf_campaign_log_progress(struct uwf_campaign_log *log, const char *target,
			       const struct uwf_campaign_stats *stats);

/** @known_reason is NULL for a new finding. */
void uwf_campaign_log_finding(struct uwf_campaign_log *log, const char *path,
			      const struct uwf_case *kase, const char *known_reason);

/** Saves the history, and moves it to the report. A failure to save is shown as a problem. */
void uwf_campaign_log_end(struct uwf_campaign_log *log, const struct uwf_campaign_stats *stats,
			  bool failed);
