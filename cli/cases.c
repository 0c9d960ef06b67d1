#include "cli/cases.h"

#include "cli/artifact.h"
#include "cli/console.h"
#include "cli/describe.h"
#include "core/file.h"
#include "core/text.h"
#include "corpus/case_file.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

static struct uwf_error *open_corpus(struct uwf_cli *cli)
{
	return cli->corpus ? NULL : uwf_corpus_open(cli->corpus_path, &uwf_console, &cli->corpus);
}

static bool is_id(const char *operand)
{
	return *operand && !operand[strspn(operand, "0123456789abcdefABCDEF")] &&
	       !uwf_path_exists(operand);
}

struct uwf_error *uwf_cases_list_folder(const char *folder, struct uwf_strings *paths)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings entries = {0};
	UWF_TRY(uwf_folder_list(folder, "", &entries));
	for (size_t i = 0; i < entries.count; i++) {
		struct stat status;
		if (lstat(entries.items[i], &status) == 0 && S_ISDIR(status.st_mode))
			UWF_TRY(uwf_cases_list_folder(entries.items[i], paths));
		else if (uwf_text_ends(entries.items[i], ".uwf"))
			uwf_strings_add(paths, UWF_TAKE(entries.items[i]));
	}
	return NULL;
}

/** The files that an operand which is not an id names. */
static struct uwf_error *list_files(const char *operand, struct uwf_strings *paths)
{
	if (!uwf_path_is_folder(operand)) {
		uwf_strings_add(paths, uwf_alloc_string(operand));
		return NULL;
	}
	UWF_TRY(uwf_cases_list_folder(operand, paths));
	if (paths->count)
		return NULL;
	return uwf_error_hint(uwf_error_create("there are no .uwf files in %s", operand),
			      "If it is a corpus, name it with -c.");
}

struct uwf_error *uwf_cases_load_one(struct uwf_cli *cli, const char *operand,
				     struct uwf_case **case_out)
{
	if (uwf_artifact_recognizes(operand))
		return uwf_artifact_load(cli, operand, case_out);
	if (!is_id(operand)) {
		UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
		UWF_TRY(list_files(operand, &paths));
		assert(paths.count);
		if (paths.count > 1)
			return uwf_error_hint(
				uwf_error_create("%s holds %zu cases, and one is needed", operand,
						 paths.count),
				"Name one of them, such as %s.", paths.items[0]);
		return uwf_case_load(paths.items[0], case_out);
	}
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(open_corpus(cli));
	UWF_TRY(uwf_corpus_find(cli->corpus, operand, &kase));
	if (!uwf_corpus_load_modules(cli->corpus, kase))
		return uwf_error_create("case %s cannot be used without its modules", operand);
	*case_out = UWF_TAKE(kase);
	return NULL;
}

struct walk {
	struct uwf_cli *cli;
	bool with_modules;
	uwf_case_file_visitor *visit;
	void *context;
};

static struct uwf_error *visit_stored(void *context, struct uwf_case *kase)
{
	const struct walk *walk = context;
	if (!walk->with_modules || uwf_corpus_load_modules(walk->cli->corpus, kase))
		return walk->visit(walk->context, kase, NULL);
	uwf_case_destroy(kase);
	return NULL;
}

static struct uwf_error *visit_operand(const struct walk *walk, const char *operand)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings names = {0};
	struct uwf_error *err = list_files(operand, &names);
	if (err)
		uwf_console.problem(err);
	for (size_t i = 0; i < names.count && !uwf_console.interrupted(); i++) {
		struct uwf_case *kase = NULL;
		if ((err = uwf_cases_load_one(walk->cli, names.items[i], &kase)))
			uwf_console.problem(err);
		else
			UWF_TRY(walk->visit(walk->context, kase,
					    is_id(operand) ? NULL : names.items[i]));
	}
	return NULL;
}

struct uwf_error *uwf_cases_each_file(struct uwf_cli *cli, bool with_modules,
				      uwf_case_file_visitor *visit, void *context)
{
	struct walk walk = {cli, with_modules, visit, context};
	if (!cli->operands.count) {
		UWF_TRY(open_corpus(cli));
		UWF_TRY(uwf_corpus_each(cli->corpus, visit_stored, &walk));
	}
	for (size_t i = 0; i < cli->operands.count; i++)
		UWF_TRY(visit_operand(&walk, cli->operands.items[i]));
	return uwf_console.interrupted() ? uwf_error_create("interrupted") : NULL;
}

struct plain_visitor {
	uwf_case_visitor *visit;
	void *context;
};

static struct uwf_error *visit_without_path(void *context, struct uwf_case *kase, const char *path)
{
	(void)path;
	const struct plain_visitor *visitor = context;
	return visitor->visit(visitor->context, kase);
}

struct uwf_error *uwf_cases_each(struct uwf_cli *cli, bool with_modules, uwf_case_visitor *visit,
				 void *context)
{
	return uwf_cases_each_file(cli, with_modules, visit_without_path,
				   &(struct plain_visitor){visit, context});
}

size_t uwf_cases_total(const struct uwf_cli *cli)
{
	return cli->corpus && !cli->operands.count ? uwf_corpus_count(cli->corpus) : 0;
}

struct uwf_error *uwf_cases_none_error(const struct uwf_cli *cli)
{
	if (uwf_console_had_problem())
		return NULL;
	return uwf_error_hint(uwf_error_create("there are no cases in %s", cli->corpus_path),
			      "Add some with 'unwindfuzz import' or 'unwindfuzz record'.");
}

struct uwf_error *uwf_cases_check_tested(const uint64_t counts[UWF_VERDICT_COUNT])
{
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		if (verdict != UWF_VERDICT_INCOMPLETE && counts[verdict])
			return NULL;
	if (!counts[UWF_VERDICT_INCOMPLETE])
		return uwf_error_hint(uwf_error_create("nothing was tested: no case was run"),
				      "Give it more time.");
	return uwf_error_hint(uwf_error_create("nothing was tested: every run was incomplete"),
			      "'replay' says what each case lacks. A minimized case has only what "
			      "its own target read.");
}

struct uwf_error *uwf_cases_check_output(const struct uwf_cli *cli, const struct uwf_verb *verb,
					 const char *output)
{
	if (!output)
		return uwf_usage_error(verb, "-o FILE is missing");
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(list_files(cli->operands.items[0], &paths));
	if (!paths.count || !uwf_path_is_same(paths.items[0], output))
		return NULL;
	return uwf_error_hint(
		uwf_error_create("%s is the input, which is never overwritten", output),
		"Give -o another path.");
}

struct uwf_error *uwf_cases_write(const struct uwf_cli *cli, const struct uwf_case *kase,
				  const char *output)
{
	UWF_TRY(uwf_case_save(kase, output));
	struct stat status = {0};
	stat(output, &status);
	if (cli->json) {
		json_t *object = uwf_describe_case_json(kase);
		json_object_set_new(object, "file", uwf_json_text(output));
		json_object_set_new(object, "bytes", json_integer(status.st_size));
		uwf_print_json(object);
	} else {
		uwf_print_line("%s: case %s, %zu edit%s, %" PRId64 " bytes", output,
			       uwf_describe_id(kase).text, kase->edits.count,
			       uwf_plural(kase->edits.count), (int64_t)status.st_size);
	}
	return NULL;
}

struct uwf_error *uwf_cases_remembered_target(const struct uwf_case *kase, const char **name_out)
{
	const struct uwf_finding *finding = kase->finding;
	if (!finding)
		return uwf_error_hint(
			uwf_error_create("case %s is not a finding, so it names no target",
					 uwf_describe_id(kase).text),
			"Add -t TARGET. 'unwindfuzz targets' lists the bundled ones.");
	// That runs nothing without --run-recorded-code.
	if (strcmp(finding->target, UWF_IN_PLACE_TARGET) == 0) {
		*name_out = UWF_IN_PLACE_TARGET;
		return NULL;
	}
	// The name is looked up, never opened: a case must not be able to choose code to run.
	if (!finding->bundled || !uwf_bundled_target_find(finding->target))
		return uwf_error_hint(
			uwf_error_create(
				"case %s was found with '%s', which is not a bundled target",
				uwf_describe_id(kase).text, finding->target),
			"Add -t with the path of that plug-in.");
	*name_out = uwf_bundled_target_find(finding->target)->name;
	return NULL;
}
