#include "corpus/verify.h"
#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "corpus/case_file.h"
#include "corpus/store.h"

static void report_damage(void *context, const char *path, struct uwf_error *err)
{
	const struct uwf_cli *cli = context;
	if (cli->json)
		uwf_print_json(json_pack("{so so}", "file", uwf_json_text(path), "problem",
					 uwf_json_text(err->message)));
	uwf_console.problem(err);
}

/** Checks the .uwf files of a folder of findings or regressions, and counts the sound ones. */
static struct uwf_error *verify_files(struct uwf_cli *cli, struct uwf_verification *result,
				      size_t *sound_count)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_folder_list_below(cli->corpus_path, ".uwf", &paths));
	for (size_t i = 0; i < paths.count; i++) {
		if (uwf_console.interrupted())
			return uwf_error_create("interrupted");
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
		struct uwf_error *err = uwf_case_load(paths.items[i], &kase);
		++*(err ? &result->damaged_count : sound_count);
		if (err)
			report_damage(cli, paths.items[i], err);
		uwf_console.progress("case files", i + 1, paths.count);
	}
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *options)
{
	(void)options;
	if (cli->operands.count)
		cli->corpus_path = cli->operands.items[0];
	struct uwf_verification result = {.on_damage = report_damage, .context = cli};
	UWF_TRY(uwf_verify(cli->corpus_path, &uwf_console, &result));
	size_t file_count = 0;
	UWF_TRY(verify_files(cli, &result, &file_count));
	if (!result.pack_count && !file_count && !result.damaged_count &&
	    !uwf_store_is_begun(cli->corpus_path))
		return uwf_cases_none_error(cli);
	if (cli->json)
		uwf_print_json(
			json_pack("{so sI sI sI sI sI}", "corpus", uwf_json_text(cli->corpus_path),
				  "packs", (json_int_t)result.pack_count, "snapshots",
				  (json_int_t)result.snapshot_count, "modules",
				  (json_int_t)result.module_count, "files", (json_int_t)file_count,
				  "damaged", (json_int_t)result.damaged_count));
	else
		uwf_print_line("%s: %zu sound pack%s with %zu snapshot%s, %zu sound module%s, %zu "
			       "sound case file%s, %zu file%s damaged or missing",
			       cli->corpus_path, UWF_COUNTED(result.pack_count),
			       result.snapshot_count, uwf_plural(result.snapshot_count),
			       result.module_count, uwf_plural(result.module_count),
			       UWF_COUNTED(file_count), UWF_COUNTED(result.damaged_count));
	return NULL;
}

const struct uwf_verb uwf_verb_verify = {
	.name = "verify",
	.usage = "[-c DIR | DIR]",
	.summary = "Check a corpus or a folder of cases, and name what is damaged or missing",
	.example = "verify -c corpus",
	.max_operands = 1,
	.run = run,
};
