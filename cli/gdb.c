#include "cli/gdb.h"

#include "cli/cases.h"
#include "cli/console.h"
#include "cli/in_place.h"
#include "cli/replay_report.h"
#include "core/file.h"
#include "core/text.h"
#include "replay/debugger.h"
#include "replay/diet.h"

#include <string.h>

static struct uwf_error *debug(const struct uwf_target_spec *spec, struct uwf_case *kase,
			       const struct uwf_result *result, bool is_native)
{
	UWF_AUTO(uwf_freep) char *scratch = NULL;
	UWF_TRY(uwf_scratch_folder_create(&scratch));
	UWF_AUTO(uwf_module_files_deinit) struct uwf_module_files files = {0};
	struct uwf_error *err = is_native ? uwf_module_files_init(&files, kase->snapshot->layout,
								  scratch, &uwf_console)
					  : NULL;
	if (!err) {
		uwf_console.notice("gdb stops %s", uwf_debugger_stop_place(result));
		err = uwf_debugger_run(spec, kase, result, &files);
	}
	uwf_scratch_folder_remove(scratch);
	return err;
}

struct uwf_error *uwf_gdb_replay(struct uwf_cli *cli, const struct uwf_target_options *options,
				 const struct uwf_words *names)
{
	if (cli->operands.count != 1 || names->count > 1 || cli->json)
		return uwf_usage_error(&uwf_verb_replay,
				       "--gdb takes one case and one target, and no --json");
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &kase));
	const char *name = names->count ? names->items[0] : NULL;
	if (!name)
		UWF_TRY(uwf_cases_remembered_target(kase, &name));
	if (uwf_text_starts(name, UWF_PROGRAM_PREFIX))
		return uwf_error_hint(
			uwf_error_create("--gdb cannot follow a program target"),
			"Run gdb on it yourself, with what 'export --format perf' writes.");
	struct uwf_target_spec spec = uwf_target_options_spec_for(options, name, kase->finding);
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_runner_create(&spec, &runner));
	const struct uwf_target_info *target = uwf_runner_target(runner);
	if (target->native && kase->snapshot->arch != uwf_arch_host())
		return uwf_error_hint(
			uwf_error_create("--gdb cannot run a native target on %s cases here",
					 kase->snapshot->arch->name),
			"Use a machine of that architecture, or 'export --format core'.");
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(uwf_runner_judge(runner, &kase, 1, UWF_RIGOR_CONFIRM, &result));
	uwf_replayed_print(&(struct uwf_replayed){
		.kase = kase, .count = 1, .targets = {target}, .results = {&result}});
	cli->found = uwf_verdict_is_failure(result.verdict);
	if (strcmp(spec.name, UWF_IN_PLACE_TARGET) == 0)
		return uwf_in_place_debug(&spec, kase);
	return debug(&spec, kase, &result, target->native);
}
