#include "minimize/minimize.h"
#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/common/target_options.h"
#include "report/describe/trace.h"

#include <inttypes.h>
#include <string.h>

struct options {
	struct uwf_target_options target;
	const char *output;
};

static void compare(const struct uwf_case *kase, const struct uwf_case *small)
{
	const char *signature = small->finding->result.signature;
	if (kase->finding && strcmp(kase->finding->result.signature, signature) != 0)
		uwf_console.notice("warning: the case was saved as %s, but fails differently now",
				   kase->finding->result.signature);
	if (kase->snapshot->trace) {
		UWF_AUTO(uwf_freep)
		char *before = uwf_trace_summary(&(struct uwf_case){.snapshot = kase->snapshot});
		UWF_AUTO(uwf_freep) char *after = uwf_trace_summary(small);
		uwf_console.notice("kept %s with %zu of %zu edit%s, in a %s; it came from a %s",
				   signature, small->edits.count, UWF_COUNTED(kase->edits.count),
				   after, before);
		return;
	}
	uwf_console.notice("kept %s with %zu of %zu edit%s, %" PRIu64 " of %" PRIu64
			   " bytes of memory and %" PRIu64 " of %" PRIu64 " module pages",
			   signature, small->edits.count, UWF_COUNTED(kase->edits.count),
			   uwf_memory_size(&small->snapshot->memory),
			   uwf_memory_size(&kase->snapshot->memory),
			   uwf_layout_module_page_count(small->snapshot->layout),
			   uwf_layout_module_page_count(kase->snapshot->layout));
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	UWF_TRY(uwf_cases_check_output(cli, &uwf_verb_minimize, options->output));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &kase));
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_target_options_runner(&options->target, kase, &runner));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *small = NULL;
	UWF_TRY(uwf_minimize(runner, kase, &uwf_console, &small));
	compare(kase, small);
	return uwf_cases_write(cli, small, options->output);
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS,
	UWF_OPTION("output", 'o', TEXT, output, "FILE", "where to write the small case"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_minimize = {
	.name = "minimize",
	.usage = "[-t TARGET] [OPTIONS] CASE -o FILE",
	.summary = "Reduce a failing case to the least that fails in the same way",
	.example = "minimize found/crash-5d1c0e7a92b4.uwf -o small.uwf",
	.options = options,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
