#include "cli/common/reports.h"

#include "cli/common/console.h"
#include "report/collect.h"

struct uwf_error *uwf_report_begin(struct uwf_report *report,
				   const struct uwf_report_options *options,
				   const struct uwf_cli *cli)
{
	for (size_t i = 0; cli->json && i < UWF_REPORT_FORMAT_COUNT; i++)
		if (options->paths[i] && strcmp(options->paths[i], "-") == 0)
			return uwf_error_hint(uwf_error_create("--json has taken standard output"),
					      "Give the report a file.");
	return uwf_report_prepare(report, options, &cli->operands);
}

struct uwf_error *uwf_report_end(struct uwf_report *report,
				 const struct uwf_report_options *options,
				 const struct uwf_known *known, struct uwf_error *err)
{
	if (uwf_console_had_problem() && !report->problems.count)
		uwf_strings_add_copy(&report->problems,
				     "a part of the job failed, and its log says why");
	if (err)
		uwf_strings_add_copy(&report->problems, err->message);
	else
		uwf_report_add_stale(report, known);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_report_write(report, options, &uwf_console, &text);
	fwrite(uwf_bytes_text(&text), 1, text.size, stdout);
	return err;
}
