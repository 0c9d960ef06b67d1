#include "corpus/merge.h"
#include "cli/console.h"
#include "cli/verb.h"
#include "core/text.h"

static struct uwf_error *run(struct uwf_cli *cli, const void *options)
{
	(void)options;
	UWF_AUTO(uwf_merge_deinit)
	struct uwf_merge merge = {.observer = &uwf_console, .writer.corpus_path = cli->corpus_path};
	for (size_t i = 0; i < cli->operands.count && !uwf_console.interrupted(); i++)
		uwf_merge_add(&merge, cli->operands.items[i]);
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
			       cli->corpus_path, merge.pack_count, uwf_plural(merge.pack_count),
			       merge.module_count, uwf_plural(merge.module_count), merge.file_count,
			       uwf_plural(merge.file_count), merge.present_count,
			       uwf_plural(merge.present_count));
	if (uwf_console.interrupted())
		return uwf_error_hint(uwf_error_create("interrupted"),
				      "Run it again to add the rest.");
	return NULL;
}

const struct uwf_verb uwf_verb_merge = {
	.name = "merge",
	.usage = "SOURCE... [-c DIR]",
	.summary = "Check other corpora and .uwf files, and add them to the corpus",
	.example = "merge from-laptop from-server -c corpus",
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
