#include "fuzz/harness/builder.h"

#include "base/file.h"
#include "base/text.h"
#include "fuzz/harness/files_writer.h"
#include "fuzz/harness/runtime/files.h"
#include "fuzz/input.h"
#include "process/program.h"
#include "process/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEEDS_SUFFIX "_seed_corpus.zip"
#define OPTIONS_SUFFIX ".options"

// A hang is run once by libFuzzer and up to three times more to confirm it.
enum { RUNS_PER_INPUT_MAX = 4, USUAL_TIMEOUT_SECONDS = 25 };

/** As a shell splits a variable that is not quoted. */
static void add_words(struct uwf_strings *words, const char *text)
{
	for (size_t length; length = strcspn(text += strspn(text, " \t\n"), " \t\n"), length;
	     text += length)
		UWF_STRINGS_PRINTF(words, "%.*s", (int)length, text);
}

static struct uwf_error *check_sanitizers(const struct uwf_strings *words)
{
	for (size_t i = 0; i < words->count; i++)
		if (uwf_text_starts(words->items[i], "-fsanitize=") &&
		    (strstr(words->items[i], "memory") || strstr(words->items[i], "thread")))
			return uwf_error_hint(
				uwf_error_create("a harness cannot be built with %s",
						 words->items[i]),
				"That needs all code to be instrumented. Use address, or none.");
	return NULL;
}

static struct uwf_error *link_program(const struct uwf_harness_options *options, const char *path)
{
	UWF_AUTO(uwf_freep) char *object = NULL;
	UWF_AUTO(uwf_freep) char *exports = NULL;
	UWF_TRY(uwf_program_locate_helper(uwf_arch_host(), "harness.o", &object));
	UWF_TRY(uwf_program_locate_helper(uwf_arch_host(), "harness.list", &exports));
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings words = {0};
	add_words(&words, options->compiler);
	add_words(&words, options->flags);
	uwf_strings_add(&words, UWF_TAKE(object));
	add_words(&words, options->engine);
	UWF_TRY(check_sanitizers(&words));
	// As in a worker, the libgcc under test serves only the target. Unlike a DT_RUNPATH, a
	// DT_RPATH also serves the libraries that are loaded later.
	add_words(&words, "-pie -static-libgcc -static-libstdc++ -Wl,-z,now,--disable-new-dtags");
	add_words(&words, "-Xlinker");
	UWF_STRINGS_PRINTF(&words, "--dynamic-list=%s", exports);
	UWF_STRINGS_PRINTF(&words,
			   "-Wl,-rpath,$ORIGIN/%s" UWF_HARNESS_SUFFIX "/" UWF_HARNESS_LIBRARIES,
			   uwf_path_name(path));
	add_words(&words, "-o");
	uwf_strings_add_copy(&words, path);
	uwf_strings_add(&words, NULL);
	struct uwf_error *err = uwf_tool_run((const char *const *)words.items, NULL);
	return err ? uwf_error_hint(err, "CXX must be a clang++ that has libFuzzer: 'apt install "
					 "clang libclang-rt-dev'.")
		   : NULL;
}

static struct uwf_error *write_seed(const char *folder, const struct uwf_base *base, bool corrupt)
{
	struct uwf_input input = {uwf_id_key(&base->kase->snapshot->id), base->kase->edits};
	if (!corrupt)
		uwf_edits_drop_corrupt(&input.edits);
	uint8_t bytes[UWF_INPUT_MAX_SIZE];
	size_t size = uwf_input_encode(&input, bytes, sizeof(bytes));
	UWF_FORMAT(path, "%s/%s", folder, uwf_id_format(&base->id).text);
	// There may be thousands, and none has to outlast a loss of power.
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	return fd >= 0 && uwf_fd_write_at(fd, bytes, size, 0)
		       ? NULL
		       : uwf_error_from_errno("cannot write %s", path);
}

static struct uwf_error *write_seeds(const char *path, const struct uwf_bases *bases, bool corrupt)
{
	UWF_FORMAT(folder, "%s.seeds", path);
	UWF_FORMAT(archive, "%s" SEEDS_SUFFIX, path);
	UWF_TRY(uwf_folder_create(folder));
	UWF_EACH(base, bases->items, bases->count)
		UWF_TRY(write_seed(folder, base, corrupt));
	return uwf_tool_run((const char *[]){"zip", "-qjrX", "-nw", archive, folder, NULL}, NULL);
}

static struct uwf_error *write_options(const char *path, uint64_t timeout_ms)
{
	UWF_FORMAT(file, "%s" OPTIONS_SUFFIX, path);
	UWF_FORMAT(
		text,
		"[libfuzzer]\nmax_len = %d\nlen_control = 0\ndetect_leaks = 0\ntimeout = %" PRIu64
		"\n",
		UWF_INPUT_MAX_SIZE,
		USUAL_TIMEOUT_SECONDS + RUNS_PER_INPUT_MAX * (timeout_ms / 1000));
	return uwf_file_write(file, text, strlen(text));
}

static struct uwf_error *build_at(const char *path, const struct uwf_harness_options *options,
				  const struct uwf_bases *bases)
{
	UWF_FORMAT(files, "%s" UWF_HARNESS_SUFFIX, path);
	UWF_TRY(uwf_folder_create(files));
	UWF_TRY(uwf_harness_files_write(files, &options->target, bases, options->corrupt));
	UWF_TRY(write_seeds(path, bases, options->corrupt));
	UWF_TRY(write_options(path, options->target.timeout_ms));
	UWF_TRY(link_program(options, path));
	struct uwf_error *err = uwf_tool_run((const char *[]){path, "-runs=0", NULL}, NULL);
	return err ? uwf_error_hint(
			     uwf_error_wrap(err, "the harness does not start"),
			     "Check the target with 'unwindfuzz replay', and that CXXFLAGS has "
			     "the sanitizers that it was built with.")
		   : NULL;
}

/** Moves the new files into place, and the old ones into the scratch folder. */
static struct uwf_error *move_into_place(const char *draft, const char *path)
{
	static const char *const suffixes[] = {UWF_HARNESS_SUFFIX, SEEDS_SUFFIX, OPTIONS_SUFFIX,
					       ""};
	for (size_t i = 0; i < UWF_COUNT(suffixes); i++) {
		UWF_FORMAT(from, "%s%s", draft, suffixes[i]);
		UWF_FORMAT(to, "%s%s", path, suffixes[i]);
		UWF_FORMAT(old, "%s.old", from);
		if ((i == 0 && rename(to, old) != 0 && errno != ENOENT) || rename(from, to) != 0)
			return uwf_error_from_errno("cannot write %s", to);
	}
	return NULL;
}

static struct uwf_error *check_path(const char *path)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
	const char *name = uwf_path_name(path);
	if (uwf_path_is_folder(path) || !*name || name[strspn(name, allowed)])
		return uwf_error_hint(uwf_error_create("%s cannot be the name of a harness", path),
				      "Name a file, with letters, digits, _ and - alone, as in "
				      "out/unwind_fuzzer.");
	UWF_FORMAT(files, "%s" UWF_HARNESS_SUFFIX, path);
	UWF_FORMAT(settings, "%s/" UWF_HARNESS_SETTINGS, files);
	if ((uwf_path_exists(path) || uwf_path_exists(files)) && !uwf_path_exists(settings))
		return uwf_error_hint(
			uwf_error_create("%s exists, and is not of an earlier harness",
					 uwf_path_exists(files) ? files : path),
			"Move it away, or give -o another path.");
	return NULL;
}

struct uwf_error *uwf_harness_build(const struct uwf_harness_options *options,
				    const struct uwf_bases *bases)
{
	UWF_TRY(check_path(options->path));
	const char *name = uwf_path_name(options->path);
	// A tool would take a path that starts with a dash for an option.
	UWF_FORMAT(folder, "%s%.*s", options->path[0] == '/' ? "" : "./",
		   (int)(name - options->path), options->path);
	UWF_TRY(uwf_folder_create(folder));
	UWF_FORMAT(scratch, "%s.harness-XXXXXX", folder);
	if (!mkdtemp(scratch))
		return uwf_error_from_errno("cannot write in %s", folder);
	UWF_FORMAT(draft, "%s/%s", scratch, name);
	struct uwf_error *err = build_at(draft, options, bases);
	if (!err)
		err = move_into_place(draft, options->path);
	uwf_scratch_folder_remove(scratch);
	return err;
}
