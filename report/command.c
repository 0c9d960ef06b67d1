#include "report/command.h"

#include "corpus/digest.h"
#include "replay/runner.h"
#include "report/plain.h"

#include <inttypes.h>
#include <string.h>

static void put_option(struct uwf_bytes *out, const char *name, const char *value)
{
	if (!value)
		return;
	uwf_bytes_printf(out, " %s ", name);
	uwf_plain_put_word(out, value);
}

static void put_limits(struct uwf_bytes *out, const struct uwf_target_spec *spec,
		       const struct uwf_finding *finding)
{
	struct uwf_target_spec unasked = uwf_target_spec_for(NULL, finding);
	if (spec->timeout_ms != unasked.timeout_ms)
		uwf_bytes_printf(out, " --timeout %.12g", (double)spec->timeout_ms / 1000);
	if (spec->memory_limit_size != unasked.memory_limit_size)
		uwf_bytes_printf(out, " --memory-limit %" PRIu64, spec->memory_limit_size >> 20);
	if (spec->stack_budget_size != unasked.stack_budget_size)
		uwf_bytes_printf(out, " --stack-budget %" PRIu64, spec->stack_budget_size);
	if (spec->stack_choice != unasked.stack_choice && spec->stack_choice)
		put_option(out, "--stack",
			   spec->stack_choice == UWF_STACK_RESTORED ? "restored" : "alternate");
}

char *uwf_report_command(const struct uwf_case *kase, const char *path, const char *corpus_path,
			 const struct uwf_target_spec *spec)
{
	const struct uwf_finding *finding = kase->finding;
	struct uwf_bytes out = {0};
	uwf_bytes_printf(&out, "unwindfuzz replay");
	if (!spec->name)
		uwf_bytes_printf(&out, " -t \"$TARGET\"");
	else if (!finding || !finding->bundled || strcmp(finding->target, spec->name) != 0)
		put_option(&out, "-t", spec->name);
	if (spec->name && uwf_target_runs_recorded_code(spec->name))
		uwf_bytes_printf(&out, " --run-recorded-code");
	put_option(&out, "--library", spec->library);
	put_option(&out, "--allow", spec->allowed_calls);
	put_limits(&out, spec, finding);
	if (!path)
		put_option(&out, "-c", corpus_path);
	uwf_bytes_printf(&out, " %s", path && *path == '-' ? "./" : "");
	uwf_plain_put_word(&out, path ? path : uwf_case_short_id(kase).text);
	return uwf_bytes_text(&out);
}
