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

/** A saved or confirmed failure. */
void uwf_report_add_finding(struct uwf_report *report, const struct uwf_report_input *input);

/** A replay, with any verdict. */
void uwf_report_add_run(struct uwf_report *report, const struct uwf_report_input *input);

/** Takes what @history holds. Of two copies of one campaign, the later state is kept. */
void uwf_report_add_campaign(struct uwf_report *report, struct uwf_history *history);

/** Notes the entries of @known that the run has shown to be stale. */
void uwf_report_add_stale(struct uwf_report *report, const struct uwf_known *known);
