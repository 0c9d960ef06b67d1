#include "cli/common/console.h"
#include "cli/common/reports.h"
#include "cli/common/tested.h"
#include "fuzz/output/tested_json.h"
#include "report/read.h"
#include "report/words.h"

#include <stdlib.h>

struct options {
	struct uwf_report_options reports;
	const char *output, *known;
	uint64_t format;
};

static void print_json(const struct uwf_report *report, const struct uwf_report_options *outputs)
{
	struct uwf_report_tally tally = uwf_report_tally(report, NULL, UWF_VERDICT_COUNT);
	json_t *files = json_object();
	for (enum uwf_report_format format = 0; format < UWF_REPORT_FORMAT_COUNT; format++)
		if (outputs->paths[format])
			json_object_set_new(files, uwf_report_format_name(format),
					    uwf_json_text(outputs->paths[format]));
	struct uwf_tested tested = uwf_report_tested(report, NULL);
	json_t *line = json_pack(
		"{so sI sI sI}", "files", files, "findings", (json_int_t)report->finding_count,
		"new", (json_int_t)tally.new_count, "known", (json_int_t)tally.known_count);
	uwf_print_json(uwf_tested_put_json(&tested, line));
}

static struct uwf_error *choose_outputs(const struct options *options,
					struct uwf_report_options *outputs)
{
	*outputs = options->reports;
	if (!options->output)
		return uwf_report_is_wanted(outputs) && !options->format
			       ? NULL
			       : uwf_usage_error(&uwf_verb_report, "-o FILE is missing");
	enum uwf_report_format format = options->format
						? (enum uwf_report_format)(options->format - 1)
						: uwf_report_format_of(options->output);
	if (outputs->paths[format])
		return uwf_usage_error(&uwf_verb_report, "-o and --%s ask for the same format",
				       uwf_report_format_name(format));
	outputs->paths[format] = options->output;
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct uwf_report_options outputs;
	UWF_AUTO(uwf_report_deinit) struct uwf_report report = {0};
	UWF_AUTO(uwf_known_deinit) struct uwf_known known = {0};
	UWF_TRY(choose_outputs(options, &outputs));
	UWF_TRY(uwf_report_begin(&report, &outputs, cli));
	struct uwf_error *err = uwf_known_load(options->known, &known);
	if (!err)
		err = uwf_report_read(&report, &cli->operands, &known, &uwf_console);
	UWF_TRY(uwf_report_end(&report, &outputs, &known, err));
	UWF_AUTO(uwf_freep) char *headline = uwf_words_headline(&report);
	uwf_console.notice("%s", headline);
	struct uwf_tested tested = uwf_report_tested(&report, NULL);
	if (uwf_tested_judged(&tested) || uwf_tested_unjudged(&tested))
		uwf_tested_print(&tested, NULL);
	if (cli->json)
		print_json(&report, &outputs);
	return NULL;
}

static const struct uwf_option options[] = {
	UWF_OPTION("output", 'o', TEXT, output, "FILE",
		   "where the report goes; - is standard output"),
	UWF_OPTION("format", 0, CHOICE, format, "html|junit|sarif|markdown",
		   "its format (default: by its ending, else html)"),
	UWF_REPORT_OPTIONS,
	UWF_OPTION("known", 0, TEXT, known, "FILE", "show the signatures that it lists as known"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_report = {
	.name = "report",
	.usage = "[OPTIONS] (DIR | FILE.uwf)... -o FILE",
	.summary = "Write one page on the findings of campaigns, or JUnit XML, SARIF or Markdown",
	.example = "report found -o report.html",
	.options = options,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
