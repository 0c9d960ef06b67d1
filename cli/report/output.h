/** Where a verb's reports go, and writing them. */
#pragma once

#include "cli/report/model.h"
#include "cli/verb.h"

enum uwf_report_format {
	UWF_REPORT_HTML,
	UWF_REPORT_JUNIT,
	UWF_REPORT_SARIF,
	UWF_REPORT_MARKDOWN,
	UWF_REPORT_FORMAT_COUNT,
};

struct uwf_report_options {
	/** NULL for a format that is not wanted, and "-" for standard output. */
	const char *paths[UWF_REPORT_FORMAT_COUNT];
};

/** Rows for a struct of options that has those as its member `reports`. */
// clang-format off
#define UWF_REPORT_OPTIONS(type) \
	{"junit", 0, UWF_OPTION_TEXT, offsetof(type, reports.paths[UWF_REPORT_JUNIT]), "FILE", \
	 "write a JUnit XML report", 0}, \
	{"sarif", 0, UWF_OPTION_TEXT, offsetof(type, reports.paths[UWF_REPORT_SARIF]), "FILE", \
	 "write a SARIF 2.1.0 report", 0}, \
	{"markdown", 0, UWF_OPTION_TEXT, offsetof(type, reports.paths[UWF_REPORT_MARKDOWN]), "FILE", \
	 "write a summary for a job page", 0}, \
	{"html", 0, UWF_OPTION_TEXT, offsetof(type, reports.paths[UWF_REPORT_HTML]), "FILE", \
	 "write a page that explains each finding", 0}
// clang-format on

const char *uwf_report_format_name(enum uwf_report_format format);

/** The format that @path's ending stands for. HTML if it is none of the others'. */
enum uwf_report_format uwf_report_format_of(const char *path);

bool uwf_report_is_wanted(const struct uwf_report_options *options);

/**
 * Before the work: refuses paths that cannot be written or that hold a case, creates their folders,
 * and readies the zeroed @report.
 */
UWF_CHECKED struct uwf_error *uwf_report_begin(struct uwf_report *report,
					       const struct uwf_report_options *options,
					       const struct uwf_cli *cli);

/**
 * After it, however it ended: writes each file. They tell of @err, which may be NULL and is
 * returned, of the stale entries of @known, and of the problems that the console has shown. A
 * failure to write is such a problem.
 */
UWF_CHECKED struct uwf_error *uwf_report_end(struct uwf_report *report,
					     const struct uwf_report_options *options,
					     const struct uwf_known *known, struct uwf_error *err);
