#include "cli/cases.h"
#include "cli/console.h"
#include "cli/export.h"
#include "core/file.h"
#include "minimize/minimize.h"
#include "replay/reproducer.h"

struct uwf_error *uwf_export_c(const struct uwf_export *export)
{
	const char *remembered = NULL;
	if (!export->target->name)
		UWF_TRY(uwf_cases_remembered_target(export->kase, &remembered));
	struct uwf_target_spec spec =
		uwf_target_options_spec_for(export->target, remembered, export->kase->finding);
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_runner_create(&spec, &runner));
	const struct uwf_target_info *target = uwf_runner_target(runner);
	UWF_TRY(uwf_reproducer_check(target, &(struct uwf_result){0}));
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *small = NULL;
	UWF_TRY(uwf_minimize(runner, export->kase, &uwf_console, &small));
	UWF_TRY(uwf_reproducer_check(target, &small->finding->result));
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_TRY(uwf_reproducer_put(small, &spec, &text));
	UWF_TRY(uwf_file_write(export->path, text.data, text.size));
	uwf_export_announce(export, small, "a reproducer");
	uwf_console.notice("its first lines say how to build it");
	return NULL;
}
