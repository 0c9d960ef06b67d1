#include "cli/common/target_options.h"

#include "cli/common/console.h"

struct uwf_target_spec uwf_target_options_spec(const struct uwf_target_options *options,
					       const char *name, const struct uwf_finding *finding)
{
	struct uwf_target_spec spec =
		uwf_target_spec_for(options->name ? options->name : name, finding);
	if (options->timeout > 0)
		spec.timeout_ms = uwf_max((uint64_t)(options->timeout * 1000), 1);
	if (options->memory_limit)
		spec.memory_limit_size = options->memory_limit << 20;
	if (options->stack_budget)
		spec.stack_budget_size = options->stack_budget;
	if (options->stack)
		spec.stack_choice = (uint8_t)options->stack;
	spec.library = options->library;
	spec.allowed_calls = options->allowed;
	spec.frames = options->frames;
	spec.trace_path = options->trace_path;
	spec.runs_recorded_code = options->runs_recorded_code;
	spec.observer = &uwf_console;
	return spec;
}

struct uwf_error *uwf_target_options_runner(const struct uwf_target_options *options,
					    const struct uwf_case *kase,
					    struct uwf_runner **runner_out)
{
	const char *remembered = NULL;
	if (!options->name)
		UWF_TRY(uwf_target_remembered(kase, &remembered));
	struct uwf_target_spec spec = uwf_target_options_spec(options, remembered, kase->finding);
	return uwf_runner_create(&spec, runner_out);
}
