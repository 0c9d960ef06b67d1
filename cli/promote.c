#include "fuzz/promote.h"
#include "cli/cases.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "core/file.h"
#include "core/text.h"
#include "corpus/case_file.h"
#include "fuzz/known.h"
#include "fuzz/resume.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { STEM_MAX_LENGTH = 80 };

struct options {
	struct uwf_target_options target;
	const char *output, *known, *reason;
};

struct promoting {
	struct uwf_cli *cli;
	const struct options *options;
	const char *output;
	bool is_one_file;
};

/** The start of a file's name. A signature comes from the target, so only plain letters pass. */
static char *stem_of(const char *signature)
{
	struct uwf_bytes stem = {0};
	for (const char *at = signature; *at && *at != ',' && stem.size < STEM_MAX_LENGTH; at++) {
		if (isascii(*at) && (isalnum(*at) || *at == '_'))
			uwf_bytes_put_u8(&stem, (uint8_t)*at);
		else if (stem.size && stem.data[stem.size - 1] != '-')
			uwf_bytes_put_u8(&stem, '-');
	}
	if (stem.size && stem.data[stem.size - 1] != '-')
		uwf_bytes_put_u8(&stem, '-');
	return uwf_bytes_text(&stem);
}

/** Whether the file at @path fails with @signature now. One that was mended guards another fault.
 */
static bool still_shows(struct uwf_runner *runner, const char *path, const char *signature)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *saved = NULL;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *retried = NULL;
	enum uwf_verdict verdict;
	uwf_error_destroy(uwf_case_load(path, &saved));
	if (saved && saved->finding && strcmp(saved->finding->result.signature, signature) == 0)
		uwf_error_destroy(uwf_resume_retry(runner, saved, &retried, &verdict));
	return retried && retried->finding &&
	       strcmp(retried->finding->result.signature, signature) == 0;
}

/** The caller frees the path. NULL if there is none. */
static char *find_present(const struct promoting *promoting, struct uwf_runner *runner,
			  const char *input, const char *signature)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	if (!promoting->is_one_file)
		uwf_error_destroy(uwf_folder_list(promoting->output, ".uwf", &paths));
	for (size_t i = 0; i < paths.count; i++)
		if (!(input && uwf_path_is_same(input, paths.items[i])) &&
		    still_shows(runner, paths.items[i], signature))
			return UWF_TAKE(paths.items[i]);
	return NULL;
}

static struct uwf_error *write_promoted(const struct promoting *promoting,
					struct uwf_runner *runner, const struct uwf_case *kase,
					char **path_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *promoted = NULL;
	UWF_TRY(uwf_promote(runner, kase, &uwf_console, &promoted));
	const char *output = promoting->output;
	UWF_AUTO(uwf_freep) char *stem = stem_of(promoted->finding->result.signature);
	UWF_AUTO(uwf_freep)
	char *path = promoting->is_one_file
			     ? uwf_alloc_string(output)
			     : uwf_alloc_format("%s%s%s%.8s.uwf", output,
						uwf_text_ends(output, "/") ? "" : "/", stem,
						uwf_describe_id(promoted).text);
	UWF_AUTO(uwf_freep)
	char *folder = uwf_alloc_format("%.*s.", (int)(uwf_path_name(path) - path), path);
	UWF_TRY(uwf_folder_create(folder));
	UWF_TRY(uwf_case_save(promoted, path));
	*path_out = UWF_TAKE(path);
	return NULL;
}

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
	const char *remembered = NULL;
	if (!options->target.name)
		UWF_TRY(uwf_cases_remembered_target(saved, &remembered));
	struct uwf_target_spec spec =
		uwf_target_options_spec_for(&options->target, remembered, saved->finding);
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	enum uwf_verdict verdict = UWF_VERDICT_INCOMPLETE;
	UWF_TRY(uwf_runner_create(&spec, &runner));
	UWF_TRY(uwf_resume_retry(runner, saved, &kase, &verdict));
	if (!kase->finding)
		return uwf_error_hint(
			uwf_error_create("it does not fail: the verdict of %s is '%s'",
					 uwf_runner_target(runner)->name,
					 uwf_verdict_name(verdict)),
			"Promote a finding with a build that still has the fault.");
	const struct uwf_result *result = &kase->finding->result;
	UWF_AUTO(uwf_freep) char *path = find_present(promoting, runner, input, result->signature);
	bool is_new = !path;
	if (is_new)
		UWF_TRY(write_promoted(promoting, runner, kase, &path));
	report(promoting->cli, path, result, is_new);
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
						   path ? path : uwf_describe_id(kase).text));
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct promoting promoting = {
		.cli = cli,
		.options = options,
		.output = options->output ? options->output : "regressions",
	};
	if (!options->known != !options->reason)
		return uwf_usage_error(&uwf_verb_promote, "--known and --reason go together");
	promoting.is_one_file =
		uwf_text_ends(promoting.output, ".uwf") && !uwf_path_is_folder(promoting.output);
	if (!promoting.is_one_file)
		return uwf_cases_each_file(cli, true, visit, &promoting);
	if (cli->operands.count > 1)
		return uwf_usage_error(&uwf_verb_promote,
				       "several findings need -o DIR, not a file");
	struct uwf_case *kase = NULL;
	UWF_TRY(uwf_cases_check_output(cli, &uwf_verb_promote, promoting.output));
	UWF_TRY(uwf_cases_load_one(cli, cli->operands.items[0], &kase));
	return visit(&promoting, kase, cli->operands.items[0]);
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS(struct options),
	{"output", 'o', UWF_OPTION_TEXT, offsetof(struct options, output), "DIR",
	 "the folder (default: regressions), or one .uwf file", 0},
	{"known", 0, UWF_OPTION_TEXT, offsetof(struct options, known), "FILE",
	 "also list the signature in this known-findings file", 0},
	{"reason", 0, UWF_OPTION_TEXT, offsetof(struct options, reason), "TEXT",
	 "why it may fail for now; goes with --known", 0},
	{0},
};

const struct uwf_verb uwf_verb_promote = {
	.name = "promote",
	.usage = "[-t TARGET] [OPTIONS] CASE... [-o DIR]",
	.summary = "Turn findings into small regression files to commit",
	.example = "promote found -o regressions",
	.options = options,
	.options_size = sizeof(struct options),
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
