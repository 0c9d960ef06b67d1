#include "cli/common/cases.h"

#include "base/text.h"
#include "cli/common/console.h"
#include "core/cause/rank.h"
#include "corpus/case_file.h"
#include "corpus/digest.h"
#include "fuzz/harness/artifact.h"
#include "report/describe/json.h"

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

/** The files that an operand which is not an id names. */
static struct uwf_error *list_files(const char *operand, struct uwf_strings *paths)
{
	if (!uwf_path_is_folder(operand)) {
		uwf_strings_add_copy(paths, operand);
		return NULL;
	}
	UWF_TRY(uwf_folder_list_below(operand, ".uwf", paths));
	if (paths->count)
		return NULL;
	return uwf_error_hint(uwf_error_create("there are no .uwf files in %s", operand),
			      "If it is a corpus, name it with -c.");
}

static struct uwf_error *load_stored(struct uwf_cli *cli, const char *id,
				     struct uwf_case **case_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(open_corpus(cli));
	UWF_TRY(uwf_corpus_find(cli->corpus, id, &kase));
	if (!uwf_corpus_load_modules(cli->corpus, kase))
		return uwf_error_create("case %s cannot be used without its modules", id);
	*case_out = UWF_TAKE(kase);
	return NULL;
}

static struct uwf_error *load_artifact(struct uwf_cli *cli, const char *path,
				       struct uwf_case **case_out)
{
	struct uwf_input input;
	if (!uwf_artifact_read(path, &input))
		return uwf_error_create("%s is not an input of libFuzzer's", path);
	UWF_FORMAT(id, "%016" PRIx64, input.base_key);
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	struct uwf_error *err = load_stored(cli, id, &kase);
	if (err)
		return uwf_error_hint(
			uwf_error_wrap(err, "%s holds only edits to a snapshot", path),
			"Give -c the corpus that was fuzzed. A harness NAME has a copy in "
			"NAME.unwindfuzz/corpus.");
	assert(kase);
	uwf_input_keep_valid(&input, kase->snapshot->arch);
	kase->edits = input.edits;
	*case_out = UWF_TAKE(kase);
	return NULL;
}

/** Release 0.1.0 kept one finding for each signature, so a folder of those still names one case. */
static struct uwf_error *load_best_of_signature(const char *folder, const struct uwf_strings *paths,
						struct uwf_case **case_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *best = NULL;
	const char *best_path = paths->items[0];
	UWF_TRY(uwf_case_load(best_path, &best));
	for (size_t i = 1; i < paths->count; i++) {
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
		if (best->finding)
			UWF_TRY(uwf_case_load(paths->items[i], &kase));
		if (!kase || !uwf_case_has_signature(kase, best->finding->result.signature))
			return uwf_error_hint(
				uwf_error_create("%s holds %zu cases, and one is needed", folder,
						 paths->count),
				"Name one of them, such as %s.", best_path);
		if (uwf_case_rank(kase) >= uwf_case_rank(best))
			continue;
		uwf_case_destroy(best);
		best = UWF_TAKE(kase);
		best_path = paths->items[i];
	}
	if (paths->count > 1)
		uwf_console.notice("taking %s, the best ranked of %zu findings with its signature",
				   best_path, paths->count);
	*case_out = UWF_TAKE(best);
	return NULL;
}

struct uwf_error *uwf_cases_load_one(struct uwf_cli *cli, const char *operand,
				     struct uwf_case **case_out)
{
	if (uwf_artifact_recognizes(operand))
		return load_artifact(cli, operand, case_out);
	if (is_id(operand))
		return load_stored(cli, operand, case_out);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(list_files(operand, &paths));
	assert(paths.count);
	return load_best_of_signature(operand, &paths, case_out);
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
	if (walk->with_modules && !uwf_corpus_load_modules(walk->cli->corpus, kase)) {
		uwf_case_destroy(kase);
		return NULL;
	}
	walk->cli->case_count++;
	return walk->visit(walk->context, kase, NULL);
}

static struct uwf_error *visit_operand(const struct walk *walk, const char *operand)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings names = {0};
	uwf_console.problem(list_files(operand, &names));
	for (size_t i = 0; i < names.count && !uwf_console.interrupted(); i++) {
		struct uwf_case *kase = NULL;
		struct uwf_error *err = uwf_cases_load_one(walk->cli, names.items[i], &kase);
		uwf_console.problem(err);
		walk->cli->case_count += !err;
		if (!err)
			UWF_TRY(walk->visit(walk->context, kase,
					    is_id(operand) ? NULL : names.items[i]));
	}
	return NULL;
}

struct uwf_error *uwf_cases_each(struct uwf_cli *cli, bool with_modules,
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

void uwf_cases_announce(const struct uwf_cli *cli, const struct uwf_case *kase, const char *path,
			const char *what)
{
	struct stat status = {0};
	stat(path, &status);
	if (cli->json) {
		json_t *object = uwf_describe_case_json(kase);
		json_object_set_new(object, "file", uwf_json_text(path));
		json_object_set_new(object, "bytes", json_integer(status.st_size));
		uwf_print_json(object);
	} else if (what) {
		uwf_print_line("%s: %s of case %s, %" PRId64 " bytes", path, what,
			       uwf_case_short_id(kase).text, (int64_t)status.st_size);
	} else {
		uwf_print_line("%s: case %s, %zu edit%s, %" PRId64 " bytes", path,
			       uwf_case_short_id(kase).text, UWF_COUNTED(kase->edits.count),
			       (int64_t)status.st_size);
	}
}

struct uwf_error *uwf_cases_write(const struct uwf_cli *cli, const struct uwf_case *kase,
				  const char *output)
{
	UWF_TRY(uwf_case_save(kase, output));
	uwf_cases_announce(cli, kase, output, NULL);
	return NULL;
}

struct uwf_error *uwf_cases_import_artifact(struct uwf_cli *cli, const char *path,
					    const char *folder)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(load_artifact(cli, path, &kase));
	assert(kase);
	if (folder)
		UWF_TRY(uwf_folder_create(folder));
	UWF_AUTO(uwf_freep)
	char *output = folder ? uwf_alloc_format("%s/%s.uwf", folder, uwf_path_name(path))
			      : uwf_alloc_format("%s.uwf", path);
	return uwf_cases_write(cli, kase, output);
}
