#include "cli/cases.h"
#include "cli/scrub.h"

#include <string.h>

struct options {
	const char *format, *output;
	bool scrub;
	struct uwf_target_options target;
};

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if (options->format && strcmp(options->format, "case") != 0)
		return uwf_usage_error(&uwf_verb_export, "--format must be 'case', not '%s'",
				       options->format);
	if (options->target.name && !options->scrub)
		return uwf_usage_error(&uwf_verb_export, "-t has no effect without --scrub");
	UWF_TRY(uwf_cases_check_output(cli, &uwf_verb_export, options->output));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &kase));
	if (options->scrub)
		UWF_TRY(uwf_scrub_replace(&options->target, &kase));
	return uwf_cases_write(cli, kase, options->output);
}

static const struct uwf_option options[] = {
	{"format", 0, UWF_OPTION_TEXT, offsetof(struct options, format), "FORMAT",
	 "case: a .uwf file (the default)", 0},
	{"output", 'o', UWF_OPTION_TEXT, offsetof(struct options, output), "FILE",
	 "where to write it", 0},
	{"scrub", 0, UWF_OPTION_FLAG, offsetof(struct options, scrub), NULL,
	 "leave out all that the target's result does not depend on", 0},
	UWF_TARGET_OPTIONS(struct options),
	{0},
};

const struct uwf_verb uwf_verb_export = {
	.name = "export",
	.usage = "CASE [--format case] [--scrub [-t TARGET]] -o FILE",
	.summary = "Write a case as one file that needs no corpus",
	.example = "export 3fa2 -c corpus -o sample.uwf",
	.options = options,
	.options_size = sizeof(struct options),
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
