#include "corpus/merge.h"
#include "base/text.h"
#include "cli/common/console.h"
#include "cli/verb.h"
#include "fuzz/output/gather.h"

struct options {
	const char *output;
};

static struct uwf_error *merge_corpora(const struct uwf_cli *cli)
{
	UWF_AUTO(uwf_merge_deinit)
	struct uwf_merge merge = {.observer = &uwf_console, .writer.corpus_path = cli->corpus_path};
	for (size_t i = 0; i < cli->operands.count && !uwf_console.interrupted(); i++)
		uwf_console.problem(uwf_merge_add(&merge, cli->operands.items[i]));
	UWF_TRY(uwf_writer_flush(&merge.writer));
	if (cli->json)
		uwf_print_json(json_pack(
			"{so sI sI sI sI}", "corpus", uwf_json_text(cli->corpus_path), "packs",
			(json_int_t)merge.pack_count, "modules", (json_int_t)merge.module_count,
			"files", (json_int_t)merge.file_count, "present",
			(json_int_t)merge.present_count));
	else
		uwf_print_line("%s: added %zu pack%s, %zu module%s and %zu case file%s; it had %zu "
			       "pack%s already",
			       cli->corpus_path, UWF_COUNTED(merge.pack_count), merge.module_count,
			       uwf_plural(merge.module_count), UWF_COUNTED(merge.file_count),
			       UWF_COUNTED(merge.present_count));
	return NULL;
}

static struct uwf_error *merge_campaigns(const struct uwf_cli *cli, const char *folder)
{
	UWF_AUTO(uwf_gather_deinit)
	struct uwf_gather gather = {.observer = &uwf_console, .findings.folder = folder};
	UWF_TRY(uwf_gather_begin(&gather));
	for (size_t i = 0; i < cli->operands.count && !uwf_console.interrupted(); i++)
		uwf_console.problem(uwf_gather_add(&gather, cli->operands.items[i]));
	if (cli->json)
		uwf_print_json(json_pack("{so sI sI sI sI}", "folder", uwf_json_text(folder),
					 "findings", (json_int_t)gather.findings.count, "added",
					 (json_int_t)gather.added_count, "present",
					 (json_int_t)gather.present_count, "files",
					 (json_int_t)gather.state_count));
	else
		uwf_print_line(
			"%s: added %zu finding%s and %zu other file%s; it now has %zu finding%s",
			folder, UWF_COUNTED(gather.added_count), UWF_COUNTED(gather.state_count),
			UWF_COUNTED(gather.findings.count));
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	UWF_TRY(options->output ? merge_campaigns(cli, options->output) : merge_corpora(cli));
	if (uwf_console.interrupted())
		return uwf_error_hint(uwf_error_create("interrupted"),
				      "Run it again to add the rest.");
	return NULL;
}

static const struct uwf_option options[] = {
	UWF_OPTION("output", 'o', TEXT, output, "DIR",
		   "merge the folders of campaigns into this one instead"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_merge = {
	.name = "merge",
	.usage = "SOURCE... [-c DIR | -o DIR]",
	.summary = "Check other corpora or campaigns' folders, and add them to yours",
	.example = "merge from-laptop from-server -c corpus",
	.options = options,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
