#include "fuzz/promote.h"
#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/common/target_options.h"
#include "corpus/digest.h"
#include "fuzz/known.h"

#include <inttypes.h>
#include <sys/stat.h>

struct options {
	struct uwf_target_options target;
	const char *output, *known, *reason;
};

struct promoting {
	struct uwf_cli *cli;
	const struct options *options;
	struct uwf_promotion promotion;
};

static void report(const struct uwf_cli *cli, const char *path, const struct uwf_result *result,
		   bool is_new)
{
	struct stat status = {0};
	stat(path, &status);
	if (cli->json)
		uwf_print_json(json_pack("{so ss so sI sb}", "file", uwf_json_text(path), "verdict",
					 uwf_verdict_name(result->verdict), "signature",
					 uwf_json_text(result->signature), "bytes",
					 (json_int_t)status.st_size, "new", is_new));
	else
		uwf_print_line("%s  %" PRId64 " bytes%s  %s", path, (int64_t)status.st_size,
			       is_new ? "" : ", there already", result->signature);
}

static struct uwf_error *promote(const struct promoting *promoting, const struct uwf_case *saved,
				 const char *input)
{
	const struct options *options = promoting->options;
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_AUTO(uwf_promoted_deinit) struct uwf_promoted promoted = {0};
	UWF_TRY(uwf_target_options_runner(&options->target, saved, &runner));
	UWF_TRY(uwf_promote(&promoting->promotion, runner, saved, input, &promoted));
	const struct uwf_result *result = &promoted.kase->finding->result;
	report(promoting->cli, promoted.path, result, promoted.is_new);
	return options->known ? uwf_known_append(options->known, result->signature, options->reason)
			      : NULL;
}

static struct uwf_error *visit(void *context, struct uwf_case *given, const char *path)
{
	struct promoting *promoting = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	struct uwf_error *err = promote(promoting, kase, path);
	if (err)
		uwf_console.problem(uwf_error_wrap(err, "promoting %s",
						   path ? path : uwf_case_short_id(kase).text));
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	const char *output = options->output ? options->output : "regressions";
	bool is_one_file = uwf_text_ends(output, ".uwf") && !uwf_path_is_folder(output);
	struct promoting promoting = {cli, options, {output, is_one_file, &uwf_console}};
	if (!options->known != !options->reason)
		return uwf_usage_error(&uwf_verb_promote, "--known and --reason go together");

	if (!is_one_file)
		return uwf_cases_each(cli, true, visit, &promoting);
	if (cli->operands.count > 1)
		return uwf_usage_error(&uwf_verb_promote,
				       "several findings need -o DIR, not a file");
	struct uwf_case *kase = NULL;
	UWF_TRY(uwf_cases_check_output(cli, &uwf_verb_promote, output));
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &kase));
	return visit(&promoting, kase, cli->operands.items[0]);
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS,
	UWF_OPTION("output", 'o', TEXT, output, "DIR",
		   "the folder (default: regressions), or one .uwf file"),
	UWF_OPTION("known", 0, TEXT, known, "FILE",
		   "also list the signature in this known-findings file"),
	UWF_OPTION("reason", 0, TEXT, reason, "TEXT", "why it may fail for now; goes with --known"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_promote = {
	.name = "promote",
	.usage = "[-t TARGET] [OPTIONS] CASE... [-o DIR]",
	.summary = "Turn findings into small regression files to commit",
	.example = "promote found -o regressions",
	.options = options,
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
