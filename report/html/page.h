/** The parts of the HTML page. Each appends to @out. page.css has their classes. */
#pragma once

#include "report/model.h"

/** All that the page shows of one case. It starts a worker, to unwind the unedited snapshot. */
void uwf_html_put_case(struct uwf_bytes *out, const struct uwf_case *kase,
		       const struct uwf_result *result, const struct uwf_report_finding *finding);

/** A case, as the parts of its picture need it. */
struct uwf_html_case {
	const struct uwf_case *kase;
	const struct uwf_result *result;
	const char *build_id;
	/** Views, without and with the edits. */
	struct uwf_snapshot recorded, edited;
	/** The unedited call stack, as far as it is known. */
	struct uwf_frame *truth;
	size_t truth_count;
	/** Whether those calls were watched, and not unwound, and whether there are no more. */
	bool truth_was_watched, truth_is_whole;
};

/** Each of these is a section, or nothing if the case lacks what it shows. */
void uwf_html_put_frames(struct uwf_bytes *out, const struct uwf_html_case *shown);
void uwf_html_put_rules(struct uwf_bytes *out, const struct uwf_html_case *shown);
void uwf_html_put_stack(struct uwf_bytes *out, const struct uwf_html_case *shown);
void uwf_html_put_target_code(struct uwf_bytes *out, const struct uwf_html_case *shown);
void uwf_html_put_program_code(struct uwf_bytes *out, const struct uwf_html_case *shown);

/** Coverage and findings over time. The report has a campaign. */
void uwf_html_put_plots(struct uwf_bytes *out, const struct uwf_report *report);

/** The functions and blocks that campaigns reached, or nothing if none had breakpoints. */
void uwf_html_put_reached(struct uwf_bytes *out, const struct uwf_report *report);

enum { UWF_HTML_COLOUR_COUNT = 7 };

/** Adds nothing for a snapshot. */
void uwf_html_put_trace(struct uwf_bytes *out, const struct uwf_case *kase);
