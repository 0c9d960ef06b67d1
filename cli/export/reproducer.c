#include "report/reproducer.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/common/target_options.h"
#include "cli/export/export.h"
#include "minimize/minimize.h"

struct uwf_error *uwf_export_c(const struct uwf_export *export)
{
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_target_options_runner(export->target, export->kase, &runner));
	const struct uwf_target_info *target = uwf_runner_target(runner);
	UWF_TRY(uwf_reproducer_check(target, &(struct uwf_result){0}));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *small = NULL;
	UWF_TRY(uwf_minimize(runner, export->kase, &uwf_console, &small));
	UWF_TRY(uwf_reproducer_check(target, &small->finding->result));
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_TRY(uwf_reproducer_put(small, uwf_runner_spec(runner), &text));
	UWF_TRY(uwf_file_write(export->path, text.data, text.size));
	uwf_cases_announce(export->cli, small, export->path, "a reproducer");
	uwf_console.notice("its first lines say how to build it");
	return NULL;
}
