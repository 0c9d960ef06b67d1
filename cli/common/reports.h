/** The options for reports, and what a verb does for them before and after its work. */
#pragma once

#include "cli/verb.h"
#include "fuzz/known.h"
#include "report/output.h"

/** Rows for a struct of options that has those as its member `reports`. */
#define UWF_REPORT_OPTIONS                                                                  \
	UWF_OPTION("junit", 0, TEXT, reports.paths[UWF_REPORT_JUNIT], "FILE",               \
		   "write a JUnit XML report"),                                             \
		UWF_OPTION("sarif", 0, TEXT, reports.paths[UWF_REPORT_SARIF], "FILE",       \
			   "write a SARIF 2.1.0 report"),                                   \
		UWF_OPTION("markdown", 0, TEXT, reports.paths[UWF_REPORT_MARKDOWN], "FILE", \
			   "write a summary for a job page"),                               \
		UWF_OPTION("html", 0, TEXT, reports.paths[UWF_REPORT_HTML], "FILE",         \
			   "write a page that explains each finding")

/** As uwf_report_prepare(). */
UWF_CHECKED struct uwf_error *uwf_report_begin(struct uwf_report *report,
					       const struct uwf_report_options *options,
					       const struct uwf_cli *cli);
/**
 * Writes the reports, however the work ended. They tell of @err, which may be NULL and is returned,
 * of the stale entries of @known, and of the problems that the console has shown.
 */
UWF_CHECKED struct uwf_error *uwf_report_end(struct uwf_report *report,
					     const struct uwf_report_options *options,
					     const struct uwf_known *known, struct uwf_error *err);
