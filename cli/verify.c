#include "corpus/verify.h"
#include "cli/cases.h"
#include "cli/console.h"
#include "core/text.h"

static void report_damage(void *context, const char *path, struct uwf_error *err)
{
	const struct uwf_cli *cli = context;
	if (cli->json)
		uwf_print_json(json_pack("{so so}", "file", uwf_json_text(path), "problem",
					 uwf_json_text(err->message)));
	uwf_console.problem(err);
}

static struct uwf_error *run(struct uwf_cli *cli, const void *options)
{
	(void)options;
	if (cli->operands.count)
		cli->corpus_path = cli->operands.items[0];
	struct uwf_verification result = {.on_damage = report_damage, .context = cli};
	UWF_TRY(uwf_verify(cli->corpus_path, &uwf_console, &result));
	if (!result.pack_count && !result.damaged_count)
		return uwf_cases_none_error(cli);
	if (cli->json)
		uwf_print_json(json_pack("{so sI sI sI sI}", "corpus",
					 uwf_json_text(cli->corpus_path), "packs",
					 (json_int_t)result.pack_count, "snapshots",
					 (json_int_t)result.snapshot_count, "modules",
					 (json_int_t)result.module_count, "damaged",
					 (json_int_t)result.damaged_count));
	else
		uwf_print_line("%s: %zu sound pack%s with %zu snapshot%s, %zu sound module%s, %zu "
			       "file%s damaged or missing",
			       cli->corpus_path, result.pack_count, uwf_plural(result.pack_count),
			       result.snapshot_count, uwf_plural(result.snapshot_count),
			       result.module_count, uwf_plural(result.module_count),
			       result.damaged_count, uwf_plural(result.damaged_count));
	return NULL;
}

const struct uwf_verb uwf_verb_verify = {
	.name = "verify",
	.usage = "[-c DIR | DIR]",
	.summary = "Check every file of a corpus, and name those that are damaged or missing",
	.example = "verify -c corpus",
	.max_operands = 1,
	.run = run,
};
