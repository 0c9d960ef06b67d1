#include "corpus/export/link_map.h"

#include "core/view.h"

#include <string.h>

// struct r_debug and struct link_map of <link.h>, for a 64-bit process.
enum { DEBUG_SIZE = 40, ENTRY_SIZE = 40 };

static uint64_t find_room(const struct uwf_layout *layout, uint64_t size)
{
	uint64_t addr = UWF_LINK_MAP_ADDR;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		if (uwf_range_overlap(mapping->range, (struct uwf_range){addr, size}).size)
			addr = uwf_range_end(mapping->range);
	return addr;
}

static void put_list(const struct uwf_snapshot *view, const struct uwf_module_files *files,
		     uint64_t addr, struct uwf_bytes *out)
{
	const uint64_t debug[] = {1, addr + DEBUG_SIZE, 0, 0, 0};
	for (size_t i = 0; i < UWF_COUNT(debug); i++)
		uwf_bytes_put_u64(out, debug[i]);
	size_t previous_off = 0;
	for (size_t i = 0; i < files->count; i++) {
		// The program comes first, with no name.
		size_t index = !i ? files->program_index : i - (i <= files->program_index);
		const struct uwf_placement *placement = &view->layout->placements[index];
		const struct uwf_module_file *file = &files->items[index];
		if (i && (!file->path || !uwf_view_is_loaded(view, placement)))
			continue;
		size_t off = out->size;
		if (previous_off)
			uwf_le_store(out->data + previous_off + 3 * UWF_WORD_SIZE, addr + off,
				     UWF_WORD_SIZE);
		const uint64_t entry[] = {placement->bias, addr + off + ENTRY_SIZE,
					  placement->bias + file->facts.dynamic.start, 0,
					  previous_off ? addr + previous_off : 0};
		for (size_t word = 0; word < UWF_COUNT(entry); word++)
			uwf_bytes_put_u64(out, entry[word]);
		const char *name = i ? file->path : "";
		uwf_bytes_put(out, name, strlen(name) + 1);
		while (out->size % UWF_WORD_SIZE)
			uwf_bytes_put_u8(out, 0);
		previous_off = off;
	}
}

static void point_to_list(uint64_t bias, const struct uwf_module_file *program, uint64_t list_addr,
			  struct uwf_memory *memory)
{
	struct uwf_range range = {bias + program->facts.dynamic.start, program->dynamic.size};
	if (!uwf_range_is_valid(range))
		return;
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc_copy(program->dynamic.data, range.size);
	uwf_memory_overlay(memory, range, bytes);
	for (size_t off = 0; off + sizeof(Elf64_Dyn) <= range.size; off += sizeof(Elf64_Dyn))
		if (uwf_le_load(bytes + off, UWF_WORD_SIZE) == DT_DEBUG)
			uwf_le_store(bytes + off + UWF_WORD_SIZE, list_addr, UWF_WORD_SIZE);
	struct uwf_memory patched = {0};
	uwf_memory_add(&patched, range, bytes);
	uwf_memory_add_except(&patched, memory, range);
	uwf_memory_deinit(memory);
	*memory = patched;
}

void uwf_link_map_add(const struct uwf_snapshot *view, const struct uwf_module_files *files,
		      struct uwf_memory *memory)
{
	if (!files->count || !files->items[files->program_index].dynamic.size)
		return;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes list = {0};
	put_list(view, files, 0, &list);
	uint64_t addr = find_room(view->layout, uwf_page_ceil(list.size));
	list.size = 0;
	put_list(view, files, addr, &list);
	// Debuggers read names in whole blocks.
	while (list.size % UWF_PAGE_SIZE)
		uwf_bytes_put_u8(&list, 0);
	uwf_memory_add(memory, (struct uwf_range){addr, list.size}, list.data);
	point_to_list(view->layout->placements[files->program_index].bias,
		      &files->items[files->program_index], addr, memory);
}
