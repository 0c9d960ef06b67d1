#include "fuzz/bundle.h"

#include "core/child.h"
#include "core/embed.h"
#include "core/text.h"
#include "fuzz/folder.h"
#include "fuzz/hosts.h"
#include "replay/diet.h"
#include "replay/plugin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

UWF_EMBED(pack_script, "scripts/hosts/pack");
UWF_EMBED(shard_script, "scripts/hosts/shard");

/** A folder of links, laid out as the host will see it, and the shell text that runs the shard. */
struct stage {
	char *folder;
	struct uwf_bytes settings;
};

static void stage_deinit(struct stage *stage)
{
	free(stage->folder);
	uwf_bytes_deinit(&stage->settings);
}

__attribute__((format(printf, 2, 3))) static void add_argument(struct stage *stage,
							       const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes word = {0};
	va_list args;
	va_start(args, format);
	uwf_bytes_vprintf(&word, format, args);
	va_end(args);
	uwf_bytes_printf(&stage->settings, " '");
	for (const char *at = uwf_bytes_text(&word); *at; at++)
		uwf_bytes_printf(&stage->settings, "%c%s", *at, *at == '\'' ? "\\''" : "");
	uwf_bytes_printf(&stage->settings, "'");
}

static struct uwf_error *add_link(const struct stage *stage, const char *name, const char *path)
{
	UWF_AUTO(uwf_freep) char *real_path = realpath(path, NULL);
	if (!real_path)
		return uwf_error_from_errno("cannot ship %s", path);
	UWF_AUTO(uwf_freep) char *link = uwf_alloc_format("%s/%s", stage->folder, name);
	UWF_AUTO(uwf_freep)
	char *parent = uwf_alloc_format("%.*s", (int)(uwf_path_name(link) - link - 1), link);
	UWF_TRY(uwf_folder_create(parent));
	return symlink(real_path, link) == 0 ? NULL
					     : uwf_error_from_errno("cannot create %s", link);
}

static struct uwf_error *add_program(const struct stage *stage, const char *program)
{
	UWF_AUTO(uwf_freep) char *helpers = NULL;
	UWF_TRY(uwf_installed_locate("..", &helpers));
	UWF_TRY(add_link(stage, "bin/unwindfuzz", program));
	return add_link(stage, "lib/unwindfuzz", helpers);
}

/** The files keep their names, which signatures show. */
static struct uwf_error *add_target(struct stage *stage, const struct uwf_target_spec *spec,
				    const struct uwf_plugin *plugin)
{
	if (uwf_bundled_target_find(spec->name)) {
		add_argument(stage, "--target=%s", spec->name);
	} else {
		UWF_AUTO(uwf_freep)
		char *name = uwf_alloc_format("target/%s", uwf_path_name(plugin->path));
		UWF_TRY(add_link(stage, name, plugin->path));
		add_argument(stage, "--target=%s%s%s", name, plugin->symbol ? ":" : "",
			     plugin->symbol ? plugin->symbol : "");
	}
	if (!plugin->library_path)
		return NULL;
	UWF_AUTO(uwf_freep)
	char *name = uwf_alloc_format("library/%s", uwf_path_name(plugin->library_path));
	add_argument(stage, "--library=%s", name);
	return add_link(stage, name, plugin->library_path);
}

static void add_options(struct stage *stage, const struct uwf_campaign_options *options)
{
	const struct uwf_target_spec *spec = &options->target;
	add_argument(stage, "--seed=%" PRIu64, options->seed);
	// The extra half keeps the milliseconds from being rounded down.
	add_argument(stage, "--timeout=%.4f", ((double)spec->timeout_ms + 0.5) / 1000);
	add_argument(stage, "--memory-limit=%" PRIu64, spec->memory_limit_size >> 20);
	add_argument(stage, "--stack-budget=%" PRIu64, spec->stack_budget_size);
	if (spec->stack_choice)
		add_argument(stage, "--stack=%s",
			     spec->stack_choice == UWF_STACK_RESTORED ? "restored" : "alternate");
	if (spec->allowed_calls)
		add_argument(stage, "--allow=%s", spec->allowed_calls);
	if (options->seconds > 0)
		add_argument(stage, "--time=%.9g", options->seconds);
	if (options->corrupt)
		add_argument(stage, "--corrupt");
}

static struct uwf_error *add_cases(struct stage *stage, const struct uwf_hosts *hosts)
{
	bool needs_corpus = !hosts->case_count;
	for (size_t i = 0; i < hosts->case_count; i++) {
		bool is_id = !uwf_path_exists(hosts->cases[i]);
		UWF_AUTO(uwf_freep) char *name = uwf_alloc_format("cases/%zu", i + 1);
		if (!is_id)
			UWF_TRY(add_link(stage, name, hosts->cases[i]));
		add_argument(stage, "%s", is_id ? hosts->cases[i] : name);
		needs_corpus |= is_id;
	}
	// Nothing else that may lie in the corpus folder is any host's business.
	static const char *const parts[] = {"packs", "modules"};
	for (size_t i = 0; i < UWF_COUNT(parts) && needs_corpus; i++) {
		UWF_AUTO(uwf_freep) char *name = uwf_alloc_format("corpus/%s", parts[i]);
		UWF_AUTO(uwf_freep)
		char *path = uwf_alloc_format("%s/%s", hosts->corpus_path, parts[i]);
		if (uwf_path_exists(path))
			UWF_TRY(add_link(stage, name, path));
	}
	return NULL;
}

static struct uwf_error *write_text(const char *folder, const char *name, const char *text)
{
	UWF_AUTO(uwf_freep) char *path = uwf_alloc_format("%s/%s", folder, name);
	return uwf_file_write(path, text, strlen(text));
}

static struct uwf_error *fill(struct stage *stage, const struct uwf_campaign_options *options,
			      const struct uwf_plugin *plugin)
{
	UWF_AUTO(uwf_freep) char *queue = uwf_alloc_format("%s/" UWF_QUEUE_FOLDER, options->folder);
	UWF_TRY(add_link(stage, "found/" UWF_QUEUE_FOLDER, queue));
	UWF_TRY(add_target(stage, &options->target, plugin));
	add_options(stage, options);
	UWF_TRY(add_cases(stage, options->hosts));
	add_argument(stage, "--");
	for (size_t i = 0; i < options->libfuzzer_flag_count; i++)
		add_argument(stage, "%s", options->libfuzzer_flags[i]);
	return write_text(stage->folder, "settings", uwf_bytes_text(&stage->settings));
}

struct uwf_error *uwf_bundle_run_tool(const char *what, const char *const *argv)
{
	UWF_AUTO(uwf_child_deinit) struct uwf_child tool = UWF_CHILD_INIT;
	UWF_TRY(uwf_child_start(&tool, argv, NULL, 0));
	while (!uwf_child_wait(&tool, 1000))
		;
	char *text = uwf_bytes_text(&tool.output);
	if (!tool.status)
		return NULL;
	return uwf_error_hint(
		uwf_error_create("cannot %s: %.*s", what, (int)strcspn(text, "\n"), text),
		"Check that TMPDIR has room, and that tar is installed.");
}

struct uwf_error *uwf_bundle_write(const struct uwf_campaign_options *options, size_t shard_count,
				   const char *folder)
{
	if (uwf_text_starts(options->target.name, UWF_PROGRAM_PREFIX))
		return uwf_error_hint(uwf_error_create("--hosts cannot send a program target"),
				      "Install it on each machine, and run --shard there.");
	UWF_AUTO(uwf_plugin_deinit) struct uwf_plugin plugin;
	UWF_TRY(uwf_plugin_init(&plugin, &options->target));
	UWF_AUTO(uwf_freep) char *program = realpath("/proc/self/exe", NULL);
	if (!program)
		return uwf_error_from_errno("cannot find this program's own file");
	UWF_AUTO(stage_deinit)
	struct stage stage = {.folder = uwf_alloc_format("%s/stage", folder)};
	uwf_bytes_printf(&stage.settings, "count=%zu runs=%" PRIu64 "\nset --", shard_count,
			 options->runs);
	UWF_TRY(add_program(&stage, program));
	UWF_TRY(fill(&stage, options, &plugin));
	UWF_TRY(write_text(folder, UWF_BUNDLE_SCRIPT, shard_script));
	UWF_AUTO(uwf_freep) char *archive = uwf_alloc_format("%s/" UWF_BUNDLE_ARCHIVE, folder);
	return uwf_bundle_run_tool("pack the campaign",
				   (const char *[]){"sh", "-c", pack_script, "pack", stage.folder,
						    archive, program, plugin.path,
						    plugin.library_path, NULL});
}
