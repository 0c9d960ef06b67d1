/** What a report says, in whatever format. `{0}` is an empty one. */
#pragma once

#include "core/case.h"
#include "fuzz/output/history.h"

/** A signature and a cause, with the case that shows them best: the first by rank. */
struct uwf_report_finding {
	/** Of the signature and the cause's id, if there is one. */
	struct uwf_id hash;
	char *signature, *target, *build_id;
	enum uwf_verdict verdict;
	/** NULL unless it is a known finding. */
	char *known_reason;
	size_t case_count;

	enum uwf_grade grade;
	uint32_t rank;
	/** The case's file, or else its id. */
	char *name;
	bool has_file;
	char *title, *outcome, *command;
	struct uwf_cause cause;
	struct uwf_strings edits;
	/** The target's own call stack, innermost first. They have no `code`. */
	struct uwf_site *sites;
	size_t site_count;
	struct uwf_strings sanitizer_lines;
	/** The case as a part of the page, if the report has one. A case is too large to keep. */
	struct uwf_bytes html;
};

struct uwf_report_run {
	char *name;
	enum uwf_verdict verdict;
	/** NULL for `ok`. */
	char *outcome, *command;
	/** NULL unless it failed. */
	const struct uwf_report_finding *finding;
};

struct uwf_report_target {
	char *name;
	struct uwf_report_run *runs;
	size_t run_count;
	struct uwf_history *campaigns;
	size_t campaign_count;
	/** Over its runs and its campaigns. */
	uint64_t case_count, incomplete_count;
	/** Of its runs alone: see uwf_report_tested(). */
	struct uwf_tested tested;
};

struct uwf_report {
	/** Set before anything is added, if it will be written as HTML. */
	bool has_page;
	struct uwf_report_target *targets;
	size_t target_count;
	struct uwf_report_finding **findings;
	size_t finding_count;
	struct uwf_id_set findings_by_hash;
	/** Why the job was not done, or not all of it. A report that has any is not green. */
	struct uwf_strings problems;
	/** The signatures in the known-findings file that nothing fails with now. */
	struct uwf_strings stale_signatures;
};

void uwf_report_deinit(struct uwf_report *report);

/** Frees the members from `name` on, so that another case can fill them. */
void uwf_report_finding_clear_case(struct uwf_report_finding *finding);

/** Puts targets in order of name, campaigns of time, and findings of urgency. */
void uwf_report_sort(struct uwf_report *report);

const struct uwf_report_target *uwf_report_find_target(const struct uwf_report *report,
						       const char *name);

/** Whether one of its campaigns had a case that passed a test, or a confirmed failure. */
bool uwf_report_was_fuzzed(const struct uwf_report_target *target);

/** Over the runs and campaigns of @target, or of all if that is NULL. */
struct uwf_tested uwf_report_tested(const struct uwf_report *report,
				    const struct uwf_report_target *target);

/** What @target's campaigns reached together, in the latest build of each module. The caller
 * releases it. */
struct uwf_reached uwf_report_reached(const struct uwf_report_target *target);

/** Of @target's findings with @verdict. NULL, and UWF_VERDICT_COUNT, stand for any. */
struct uwf_report_tally {
	size_t new_count, known_count;
	const struct uwf_report_finding *first;
};
struct uwf_report_tally uwf_report_tally(const struct uwf_report *report, const char *target,
					 enum uwf_verdict verdict);

/** The start of the finding's hash. */
struct uwf_id_text uwf_report_finding_key(const struct uwf_report_finding *finding);
