
#include "cli/export/export.h"
#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/scrub.h"
#include "cli/print/trace.h"

struct options {
	const char *output;
	uint64_t format;
	bool scrub;
	struct uwf_target_options target;
};

static struct uwf_error *export_case(const struct uwf_export *export)
{
	return uwf_cases_write(export->cli, export->kase, export->path);
}

#define FORMAT_NAMES "case|c|core|minidump|perf|pt|pt-code"

/** In the order of those names. */
static const struct format {
	struct uwf_error *(*write)(const struct uwf_export *export);
	bool runs_target, needs_snapshot;
	/** Without --format, an output with this ending chooses the format. May be NULL. */
	const char *suffix;
} formats[] = {
	{export_case, false, false, NULL},	  {uwf_export_c, true, true, ".c"},
	{uwf_export_core, false, true, ".core"},  {uwf_export_minidump, false, true, ".dmp"},
	{uwf_export_perf, false, false, ".perf"}, {uwf_export_pt, false, false, ".pt"},
	{uwf_export_pt_code, false, false, NULL},
};

static const struct format *choose_format(const struct options *options)
{
	if (options->format)
		return &formats[options->format - 1];
	UWF_EACH(format, formats, UWF_COUNT(formats))
		if (format->suffix && options->output &&
		    uwf_text_ends(options->output, format->suffix))
			return format;
	return &formats[0];
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	const struct format *format = choose_format(options);
	if (options->target.name && !options->scrub && !format->runs_target)
		return uwf_usage_error(&uwf_verb_export,
				       "-t has no effect without --scrub or --format c");
	UWF_TRY(uwf_cases_check_output(cli, &uwf_verb_export, options->output));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &kase));
	if (format->needs_snapshot)
		UWF_TRY(uwf_trace_refuse(kase, "that format"));
	if (options->scrub)
		UWF_TRY(uwf_scrub_replace(&options->target, &kase));
	return format->write(&(struct uwf_export){cli, &options->target, kase, options->output});
}

static const struct uwf_option options[] = {
	UWF_OPTION(
		"format", 0, CHOICE, format, FORMAT_NAMES,
		"a .uwf file, a C reproducer, a core, a minidump, or a trace's parts (default: by "
		"FILE's ending)"),
	UWF_OPTION("output", 'o', TEXT, output, "FILE", "where to write it"),
	UWF_OPTION("scrub", 0, FLAG, scrub, NULL,
		   "leave out all that the target's result does not depend on"),
	UWF_TARGET_OPTIONS,
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_export = {
	.name = "export",
	.usage = "CASE [--format FORMAT] [--scrub] [-t TARGET] -o FILE",
	.summary = "Write a case as one file that needs no corpus",
	.example = "export 3fa2 -c corpus -o sample.uwf",
	.options = options,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
