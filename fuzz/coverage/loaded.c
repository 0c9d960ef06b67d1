#include "fuzz/coverage/loaded.h"

#include "corpus/digest.h"
#include "corpus/elf/elf.h"
#include "fuzz/coverage/shared.h"
#include "process/maps.h"
#include "replay/supervisor/plugin.h"

/** @path is the name that the target is known by, which may be a link's. */
static void place(struct uwf_layout *layout, struct uwf_mapping mapping, const char *path)
{
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = NULL;
	uwf_error_destroy(uwf_module_read_path(path, &module));
	if (!module || layout->mapping_count == UWF_COVERED_RANGES_MAX)
		return;
	UWF_AUTO(uwf_elf_facts_deinit) struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, module);
	const struct uwf_segment *segment =
		UWF_FIND(item, facts.segments, facts.segment_count,
			 item->executable && uwf_page_floor(item->file_off) == mapping.file_off);
	mapping.flags |= UWF_MAP_BACKED;
	if (!segment || !uwf_layout_add_mapping(layout, &mapping))
		return;
	uwf_module_seal(module);
	layout->mappings[layout->mapping_count - 1].placement = (uint32_t)layout->placement_count;
	*UWF_APPEND(layout->placements, layout->placement_count) = (struct uwf_placement){
		.range = mapping.range,
		.module_id = module->id,
		.module = uwf_module_ref(module),
		.path = uwf_alloc_format("%s%s", *path == '/' ? "" : "./", path),
		.build_id = UWF_TAKE(facts.build_id),
		.bias = mapping.range.start - uwf_page_floor(segment->range.start),
	};
}

struct uwf_layout *uwf_loaded_target_layout(pid_t pid, const struct uwf_runner *runner)
{
	const struct uwf_target_info *target = uwf_runner_target(runner);
	UWF_AUTO(uwf_plugin_deinit) struct uwf_plugin plugin = {0};
	if (!target->bundled)
		uwf_error_destroy(uwf_plugin_init(&plugin, uwf_runner_spec(runner)));
	const char *const paths[] = {target->library_path, plugin.path};
	struct uwf_layout *layout = uwf_layout_create();
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	uwf_maps_add_thread(&maps, pid);
	UWF_EACH(entry, maps.entries, maps.count) {
		const char *const *path = UWF_FIND(
			item, paths, entry->mapping.flags & UWF_MAP_EXEC ? UWF_COUNT(paths) : 0,
			*item && uwf_path_is_same(*item, entry->mapping.name));
		if (path)
			place(layout, entry->mapping, *path);
	}
	return layout;
}
