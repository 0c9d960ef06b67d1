#include "fuzz/harness/files_writer.h"

#include "base/text.h"
#include "corpus/container.h"
#include "corpus/writer.h"
#include "fuzz/harness/runtime/files.h"
#include "process/tool.h"
#include "replay/supervisor/batch.h"
#include "replay/supervisor/plugin.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct uwf_error *copy_library(const char *folder, const char *path, const char *name)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_FORMAT(libraries, "%s/" UWF_HARNESS_LIBRARIES, folder);
	UWF_FORMAT(copy, "%s/%s", libraries, name);
	UWF_TRY(uwf_folder_create(libraries));
	UWF_TRY(uwf_file_read(path, UWF_FILE_MAX_SIZE, &file));
	return uwf_file_write(copy, file.data, file.size);
}

/** These belong to the loader of the machine that runs the harness. */
static bool is_part_of_libc(const char *name)
{
	static const char *const starts[] = {"libc.so",	   "ld-linux",	   "libm.so",
					     "libmvec.so", "libdl.so",	   "libpthread.so",
					     "librt.so",   "libresolv.so", "libutil.so"};
	return UWF_FIND(item, starts, UWF_COUNT(starts), uwf_text_starts(name, *item));
}

/** @line is one of ldd's, as in "	libz.so.1 => /lib/libz.so.1 (0x7f00)". */
static struct uwf_error *copy_listed(const char *folder, const char *user, char *line)
{
	char *name = line + strspn(line, "\t "), *arrow = strstr(name, " => ");
	if (!arrow)
		return NULL;
	*arrow = '\0';
	char *path = arrow + strlen(" => "), *end = strrchr(path, '(');
	if (is_part_of_libc(uwf_path_name(name)))
		return NULL;
	if (uwf_library_is_runtime(name))
		return uwf_error_hint(
			uwf_error_create("%s is linked against %s", user, name),
			"A harness brings the sanitizer's runtime. Build the target with "
			"$CC $CFLAGS, where CC is clang.");
	if (!end || end == path)
		return uwf_error_hint(
			uwf_error_create("%s needs %s, which was not found", user, name),
			"Add its folder to LD_LIBRARY_PATH.");
	end[-1] = '\0';
	return copy_library(folder, path, uwf_path_name(name));
}

static struct uwf_error *copy_with_needs(const char *folder, const char *path)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes listing = {0};
	UWF_TRY(uwf_tool_run((const char *[]){"ldd", path, NULL}, &listing));
	for (char *rest = uwf_bytes_text(&listing); rest;)
		UWF_TRY(copy_listed(folder, path, strsep(&rest, "\n")));
	return copy_library(folder, path, uwf_path_name(path));
}

static bool is_of_one_arch(const struct uwf_bases *bases)
{
	for (size_t i = 1; i < bases->count; i++)
		if (bases->items[i].kase->snapshot->arch != bases->items[0].kase->snapshot->arch)
			return false;
	return true;
}

static struct uwf_error *write_target(const char *folder, struct uwf_target_spec spec,
				      const struct uwf_bases *bases,
				      struct uwf_harness_files_settings *settings)
{
	if (uwf_text_starts(spec.name, "exec:"))
		return uwf_error_hint(
			uwf_error_create("a harness cannot run a program as its target"),
			"Make a plug-in of it, or use 'unwindfuzz fuzz'.");
	spec.has_runtime = true;
	UWF_AUTO(uwf_plugin_deinit) struct uwf_plugin plugin;
	UWF_TRY(uwf_plugin_init(&plugin, &spec));
	if (plugin.arch != uwf_arch_host() ||
	    (is_of_one_arch(bases) &&
	     uwf_plugin_other_build(&plugin, &spec, bases->items[0].kase->snapshot->arch)))
		return uwf_error_hint(
			uwf_error_create("a harness cannot run its target under qemu"),
			"Build it on an ARM machine, or use 'unwindfuzz fuzz'.");
	UWF_TRY(copy_with_needs(folder, plugin.path));
	snprintf(settings->target_name, sizeof(settings->target_name), "%s",
		 uwf_path_name(plugin.path));
	if (plugin.library_path) {
		UWF_TRY(copy_with_needs(folder, plugin.library_path));
		snprintf(settings->library_name, sizeof(settings->library_name), "%s",
			 uwf_path_name(plugin.library_path));
	}
	UWF_AUTO(uwf_freep) struct uwf_control *control = uwf_alloc(1, sizeof(*control));
	uwf_plugin_describe(&plugin, &spec, control);
	control->timeout_ms = spec.timeout_ms;
	control->memory_limit_size = spec.memory_limit_size;
	control->stack_budget_size = spec.stack_budget_size;
	control->stack_choice = spec.stack_choice;
	memcpy(settings->control, control, sizeof(settings->control));
	return NULL;
}

static struct uwf_error *create(const char *folder, const char *name, int *fd_out)
{
	UWF_FORMAT(path, "%s/%s", folder, name);
	*fd_out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	return *fd_out < 0 ? uwf_error_from_errno("cannot write %s", path) : NULL;
}

static struct uwf_error *write_cases(const char *folder, const struct uwf_bases *plain,
				     struct uwf_harness_files_settings *settings)
{
	UWF_FORMAT(corpus_path, "%s/" UWF_HARNESS_CORPUS, folder);
	UWF_AUTO(uwf_writer_deinit) struct uwf_writer writer = {.corpus_path = corpus_path};
	UWF_AUTO(uwf_freep)
	struct uwf_case **cases = uwf_alloc(plain->count, sizeof(struct uwf_case *));
	for (size_t i = 0; i < plain->count; i++) {
		cases[i] = plain->items[i].kase;
		UWF_TRY(uwf_writer_add(&writer, cases[i]));
	}
	UWF_TRY(uwf_writer_flush(&writer));
	UWF_AUTO(uwf_batch_deinit) struct uwf_batch batch = {.modules_fd = -1, .cases_fd = -1};
	UWF_TRY(create(folder, UWF_HARNESS_MODULES, &batch.modules_fd));
	UWF_TRY(create(folder, UWF_HARNESS_BATCH, &batch.cases_fd));
	UWF_TRY(uwf_batch_fill(&batch, cases, plain->count));
	settings->batch_size = batch.size;
	settings->modules_size = (uint64_t)lseek(batch.modules_fd, 0, SEEK_END);
	return NULL;
}

struct uwf_error *uwf_harness_files_write(const char *folder, const struct uwf_target_spec *target,
					  const struct uwf_bases *bases, bool corrupt)
{
	UWF_AUTO(uwf_freep)
	struct uwf_harness_files_settings *settings = uwf_alloc(1, sizeof(*settings));
	settings->corrupt = corrupt;
	UWF_TRY(write_target(folder, *target, bases, settings));
	// An input then names a snapshot, which any corpus that has it can give back.
	UWF_AUTO(uwf_bases_deinit) struct uwf_bases plain = {0};
	UWF_EACH(base, bases->items, bases->count) {
		struct uwf_case *kase = uwf_case_derive(base->kase);
		kase->edits.count = 0;
		uwf_bases_offer(&plain, kase);
	}
	uwf_bases_finish(&plain);
	UWF_TRY(write_cases(folder, &plain, settings));
	UWF_FORMAT(path, "%s/" UWF_HARNESS_SETTINGS, folder);
	return uwf_file_write(path, settings, sizeof(*settings));
}
