/** Where a verb's reports go, and writing them. */
#pragma once

#include "base/observer.h"
#include "report/model.h"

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

const char *uwf_report_format_name(enum uwf_report_format format);

/** The format that @path's ending stands for. HTML if it is none of the others'. */
enum uwf_report_format uwf_report_format_of(const char *path);

bool uwf_report_is_wanted(const struct uwf_report_options *options);

/**
 * Before the work: refuses paths that cannot be written, or that name a case or one of @inputs. It
 * creates their folders, and readies the zeroed @report.
 */
UWF_CHECKED struct uwf_error *uwf_report_prepare(struct uwf_report *report,
						 const struct uwf_report_options *options,
						 const struct uwf_strings *inputs);
/** Writes each file, or "-" to @standard_output, and tells @observer of failures. */
void uwf_report_write(struct uwf_report *report, const struct uwf_report_options *options,
		      const struct uwf_observer *observer, struct uwf_bytes *standard_output);
