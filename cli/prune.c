#include "minimize/prune.h"
#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/common/target_options.h"
#include "report/describe/text.h"

struct options {
	struct uwf_target_options target;
	const char *output;
	bool dry_run;
};

static void report(const struct uwf_cli *cli, const struct options *options,
		   const struct uwf_selection *selection, const char *target)
{
	const char *path = options->output ? options->output : cli->corpus_path;
	UWF_AUTO(uwf_freep) char *counts = uwf_describe_verdict_counts(selection->verdict_counts);
	uwf_console.notice("%s gave %s", target, counts);
	if (selection->unrun_count)
		uwf_console.notice("keeping the %zu case%s that it could not run",
				   selection->unrun_count, uwf_plural(selection->unrun_count));
	if (cli->json)
		uwf_print_json(json_pack(
			"{so so sI sI sI sI sb}", "corpus", uwf_json_text(path), "target",
			uwf_json_text(target), "cases", (json_int_t)selection->case_count, "kept",
			(json_int_t)selection->kept_count, "not_run",
			(json_int_t)selection->unrun_count, "features",
			(json_int_t)selection->feature_count, "dry_run", options->dry_run));
	else
		uwf_print_line("%s: %s %zu of %zu case%s, with all %zu features of their coverage",
			       path, options->dry_run ? "would keep" : "kept",
			       selection->kept_count, UWF_COUNTED(selection->case_count),
			       selection->feature_count);
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if (options->output && uwf_path_is_same(options->output, cli->corpus_path))
		return uwf_error_hint(uwf_error_create("%s is the corpus itself", options->output),
				      "Give -o another folder, or leave it out to prune in place.");
	UWF_AUTO(uwf_fd_close) int lock = -1;
	if (!options->output && !options->dry_run)
		UWF_TRY(uwf_prune_lock(cli->corpus_path, &lock));
	UWF_TRY(uwf_corpus_open(cli->corpus_path, &uwf_console, &cli->corpus));
	struct uwf_target_spec spec = uwf_target_options_spec(&options->target, "libgcc", NULL);
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_TRY(uwf_runner_create(&spec, &runner));

	UWF_AUTO(uwf_selection_deinit) struct uwf_selection selection = {0};
	UWF_TRY(uwf_selection_make(&selection, cli->corpus, runner, &uwf_console));
	if (!selection.case_count)
		return uwf_cases_none_error(cli);
	if (selection.unrun_count + selection.verdict_counts[UWF_VERDICT_INCOMPLETE] ==
	    selection.case_count)
		return uwf_error_hint(
			uwf_error_create("nothing was pruned: %s completed no case", spec.name),
			"'replay' says what the cases lack. -t names another target.");
	if (!options->dry_run)
		UWF_TRY(options->output ? uwf_prune_copy(cli->corpus, &selection, options->output,
							 &uwf_console)
					: uwf_prune_in_place(cli->corpus, &selection,
							     cli->corpus_path, &uwf_console));
	report(cli, options, &selection, uwf_runner_target(runner)->name);
	return NULL;
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS,
	UWF_OPTION("output", 'o', TEXT, output, "DIR",
		   "write the kept cases to this corpus, and remove nothing"),
	UWF_OPTION("dry-run", 'n', FLAG, dry_run, NULL, "only say how many cases would be kept"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_prune = {
	.name = "prune",
	.usage = "[-t TARGET] [-o DIR] [--dry-run] [OPTIONS]",
	.summary = "Keep few cases that give a target (by default libgcc) the same coverage",
	.example = "prune -t libgcc -c corpus -o small-corpus",
	.options = options,
	.run = run,
};
