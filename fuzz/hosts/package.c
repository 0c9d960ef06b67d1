#include "fuzz/hosts/package.h"

#include "base/embed.h"
#include "base/text.h"
#include "fuzz/output/layout.h"
#include "process/proc.h"
#include "process/program.h"
#include "process/tool.h"
#include "replay/input_kind.h"
#include "replay/supervisor/plugin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

UWF_EMBED(pack_script, "scripts/hosts/pack");
UWF_EMBED(shard_script, "scripts/hosts/shard");

/** A folder of links, laid out as the host will see it, and the shell text that runs the shard. */
struct package {
	char *folder;
	struct uwf_bytes settings;
};

static void package_deinit(struct package *package)
{
	free(package->folder);
	uwf_bytes_deinit(&package->settings);
}

__attribute__((format(printf, 2, 3))) static void add_argument(struct package *package,
							       const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes word = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&word, format, args));
	uwf_bytes_printf(&package->settings, " '");
	for (const char *at = uwf_bytes_text(&word); *at; at++)
		uwf_bytes_printf(&package->settings, "%c%s", *at, *at == '\'' ? "\\''" : "");
	uwf_bytes_printf(&package->settings, "'");
}

static struct uwf_error *add_link(const struct package *package, const char *name, const char *path)
{
	UWF_AUTO(uwf_freep) char *real_path = realpath(path, NULL);
	if (!real_path)
		return uwf_error_from_errno("cannot ship %s", path);
	UWF_FORMAT(link, "%s/%s", package->folder, name);
	UWF_FORMAT(parent, "%.*s", (int)(uwf_path_name(link) - link - 1), link);
	UWF_TRY(uwf_folder_create(parent));
	return symlink(real_path, link) == 0 ? NULL
					     : uwf_error_from_errno("cannot create %s", link);
}

static struct uwf_error *add_program(const struct package *package, const char *program)
{
	UWF_AUTO(uwf_freep) char *helpers = NULL;
	UWF_TRY(uwf_program_locate_helper(uwf_arch_host(), "..", &helpers));
	UWF_TRY(add_link(package, "bin/unwindfuzz", program));
	return add_link(package, "lib/unwindfuzz", helpers);
}

/** The files keep their names, which signatures show. */
static struct uwf_error *add_target(struct package *package, const struct uwf_target_spec *spec,
				    const struct uwf_plugin *plugin)
{
	if (uwf_bundled_target_find(spec->name)) {
		add_argument(package, "--target=%s", spec->name);
	} else {
		UWF_FORMAT(name, "target/%s", uwf_path_name(plugin->path));
		UWF_TRY(add_link(package, name, plugin->path));
		add_argument(package, "--target=%s%s%s", name, plugin->symbol ? ":" : "",
			     plugin->symbol ? plugin->symbol : "");
	}
	if (!plugin->library_path)
		return NULL;
	UWF_FORMAT(name, "library/%s", uwf_path_name(plugin->library_path));
	add_argument(package, "--library=%s", name);
	return add_link(package, name, plugin->library_path);
}

static void add_options(struct package *package, const struct uwf_campaign_options *options)
{
	const struct uwf_target_spec *spec = uwf_runner_spec(options->runner);
	add_argument(package, "--seed=%" PRIu64, options->seed);
	// The extra half keeps the milliseconds from being rounded down.
	add_argument(package, "--timeout=%.4f", ((double)spec->timeout_ms + 0.5) / 1000);
	add_argument(package, "--memory-limit=%" PRIu64, spec->memory_limit_size >> 20);
	add_argument(package, "--stack-budget=%" PRIu64, spec->stack_budget_size);
	if (spec->stack_choice)
		add_argument(package, "--stack=%s",
			     spec->stack_choice == UWF_STACK_RESTORED ? "restored" : "alternate");
	if (spec->allowed_calls)
		add_argument(package, "--allow=%s", spec->allowed_calls);
	if (options->seconds > 0)
		add_argument(package, "--time=%.9g", options->seconds);
	if (options->mutations)
		add_argument(package, "--mutations=%s", options->mutations);
	if (!options->reached)
		add_argument(package, "--no-coverage");
	if (options->corrupt)
		add_argument(package, "--corrupt");
}

static struct uwf_error *add_cases(struct package *package, const struct uwf_hosts *hosts)
{
	bool needs_corpus = !hosts->case_count;
	for (size_t i = 0; i < hosts->case_count; i++) {
		bool is_id = !uwf_path_exists(hosts->cases[i]);
		UWF_FORMAT(name, "cases/%zu", i + 1);
		if (!is_id)
			UWF_TRY(add_link(package, name, hosts->cases[i]));
		add_argument(package, "%s", is_id ? hosts->cases[i] : name);
		needs_corpus |= is_id;
	}
	// Send only packs and modules, and no other file in the corpus folder.
	static const char *const parts[] = {"packs", "modules"};
	for (size_t i = 0; i < UWF_COUNT(parts) && needs_corpus; i++) {
		UWF_FORMAT(name, "corpus/%s", parts[i]);
		UWF_FORMAT(path, "%s/%s", hosts->corpus_path, parts[i]);
		if (uwf_path_exists(path))
			UWF_TRY(add_link(package, name, path));
	}
	return NULL;
}

static struct uwf_error *write_text(const char *folder, const char *name, const char *text)
{
	UWF_FORMAT(path, "%s/%s", folder, name);
	return uwf_file_write(path, text, strlen(text));
}

static struct uwf_error *fill(struct package *package, const struct uwf_campaign_options *options,
			      const struct uwf_plugin *plugin)
{
	UWF_FORMAT(queue, "%s/" UWF_QUEUE_FOLDER, options->folder);
	UWF_TRY(add_link(package, "found/" UWF_QUEUE_FOLDER, queue));
	UWF_TRY(add_target(package, uwf_runner_spec(options->runner), plugin));
	add_options(package, options);
	UWF_TRY(add_cases(package, options->hosts));
	add_argument(package, "--");
	for (size_t i = 0; i < options->libfuzzer_flag_count; i++)
		add_argument(package, "%s", options->libfuzzer_flags[i]);
	return write_text(package->folder, "settings", uwf_bytes_text(&package->settings));
}

struct uwf_error *uwf_host_package_write(const struct uwf_campaign_options *options,
					 size_t shard_count, const char *folder)
{
	if (uwf_text_starts(uwf_runner_spec(options->runner)->name, UWF_PROGRAM_PREFIX))
		return uwf_error_hint(uwf_error_create("--hosts cannot send a program target"),
				      "Install it on each machine, and run --shard there.");
	UWF_AUTO(uwf_plugin_deinit) struct uwf_plugin plugin;
	UWF_TRY(uwf_plugin_init(&plugin, uwf_runner_spec(options->runner)));
	UWF_AUTO(uwf_freep) char *program = uwf_proc_own_program();
	if (!program)
		return uwf_error_from_errno("cannot find this program's own file");
	UWF_AUTO(package_deinit)
	struct package package = {.folder = uwf_alloc_format("%s/contents", folder)};
	uwf_bytes_printf(&package.settings, "count=%zu runs=%" PRIu64 "\nset --", shard_count,
			 options->runs);
	UWF_TRY(add_program(&package, program));
	UWF_TRY(fill(&package, options, &plugin));
	UWF_TRY(write_text(folder, UWF_HOST_PACKAGE_SCRIPT, shard_script));
	UWF_FORMAT(archive, "%s/" UWF_HOST_PACKAGE_ARCHIVE, folder);
	return uwf_tool_run((const char *[]){"sh", "-c", pack_script, "pack", package.folder,
					     archive, program, plugin.path, plugin.library_path,
					     NULL},
			    NULL);
}
