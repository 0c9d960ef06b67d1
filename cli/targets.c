#include "cli/common/console.h"
#include "cli/common/target_options.h"
#include "replay/external/debuggers.h"
#include "replay/input_kind.h"

static void print_target(const struct uwf_cli *cli, const struct uwf_bundled_target *target)
{
	struct uwf_target_spec spec = uwf_target_spec_default(target->name);
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_AUTO(uwf_error_destroyp) struct uwf_error *err = uwf_runner_create(&spec, &runner);
	struct uwf_target_info info =
		err ? (struct uwf_target_info){0} : *uwf_runner_target(runner);
	const char *kind = target->native		       ? "native"
			   : uwf_debugger_find(target->name)   ? "external"
			   : uwf_target_is_decoder(info.flags) ? "decoder"
							       : "callback";
	if (cli->json) {
		uwf_print_json(json_pack("{ss ss ss sb so so so}", "name", target->name, "kind",
					 kind, "description", target->description, "available",
					 !err, "library", uwf_json_text(info.library_path),
					 "build_id", uwf_json_text(info.build_id), "error",
					 uwf_json_text(err ? err->message : NULL)));
		return;
	}
	uwf_print_line("%-19s %-9s %s", target->name, kind, target->description);
	if (err)
		uwf_print_line("%-29s unavailable: %s. %s", "", err->message,
			       err->hint ? err->hint : "");
	else
		uwf_print_line("%-29s %s", "", info.library_path);
}

static struct uwf_error *run(struct uwf_cli *cli, const void *options)
{
	(void)options;
	for (size_t i = 0; uwf_bundled_target_at(i); i++)
		print_target(cli, uwf_bundled_target_at(i));
	return NULL;
}

const struct uwf_verb uwf_verb_targets = {
	.name = "targets",
	.usage = "[--json]",
	.summary = "List the bundled targets, and the library that each would test",
	.example = "targets",
	.run = run,
};
