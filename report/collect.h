/** Adds results and campaigns to a report. */
#pragma once

#include "fuzz/known.h"
#include "report/model.h"

/** One result of one target on one case. All is borrowed. */
struct uwf_report_input {
	const struct uwf_case *kase;
	const struct uwf_result *result;
	const char *target, *build_id;
	/** The case's file. NULL for a case in a corpus. */
	const char *path;
	/** The shell command that runs it again. */
	const char *command;
	/** Why it does not fail the run. NULL unless it is a known finding. */
	const char *known_reason;
};

void uwf_report_add_finding(struct uwf_report *report, const struct uwf_report_input *input);

void uwf_report_add_run(struct uwf_report *report, const struct uwf_report_input *input);

/** Takes what @history holds. Of two copies of one campaign, the later state is kept. */
void uwf_report_add_campaign(struct uwf_report *report, struct uwf_history *history);

/** Counts the instructions at which a sweep has checked @target_name. */
void uwf_report_add_sweep(struct uwf_report *report, const char *target_name, uint64_t count);

void uwf_report_add_stale(struct uwf_report *report, const struct uwf_known *known);
