#include "corpus/export/flatten.h"

static void add_range(const struct uwf_snapshot *view, struct uwf_range range,
		      struct uwf_memory *memory)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes run = {0};
	const struct uwf_mapping *run_mapping = NULL;
	// An edit may have unmapped any page, and a region stays within one mapping.
	for (uint64_t addr = range.start, end = uwf_range_end(range); addr < end || run.size;) {
		uint8_t page[UWF_PAGE_SIZE];
		size_t size = uwf_min(uwf_page_floor(addr) + UWF_PAGE_SIZE, end) - addr;
		const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, addr);
		bool present = size && uwf_snapshot_read(view, addr, page, size) == UWF_MEM_PRESENT;
		if (!present || mapping != run_mapping) {
			uwf_memory_add(memory, (struct uwf_range){addr - run.size, run.size},
				       run.data);
			run.size = 0;
		}
		if (present)
			uwf_bytes_put(&run, page, size);
		run_mapping = mapping;
		addr += size;
	}
}

static void add_module_pages(const struct uwf_snapshot *view, const struct uwf_mapping *mapping,
			     struct uwf_memory *memory)
{
	const struct uwf_module *module = uwf_layout_backing(view->layout, mapping);
	struct uwf_range in_file = {mapping->file_off, mapping->range.size};
	for (size_t i = 0; module && i < module->extent_count; i++) {
		struct uwf_range part = uwf_range_overlap(module->extents[i], in_file);
		part.start += mapping->range.start - in_file.start;
		if (part.size)
			add_range(view, part, memory);
	}
}

void uwf_flatten(const struct uwf_snapshot *view, struct uwf_memory *memory)
{
	const struct uwf_layout *layout = view->layout;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		add_module_pages(view, mapping, memory);
	UWF_EACH(region, view->memory.regions, view->memory.count)
		add_range(view, region->range, memory);
	for (size_t i = 0; i < layout->memory.count; i++)
		add_range(view, layout->memory.regions[i].range, memory);
	for (size_t i = 0; view->edits && i < view->edits->count; i++) {
		struct uwf_range range = uwf_edit_range(&view->edits->items[i]);
		if (uwf_range_is_valid(range))
			add_range(view, range, memory);
	}
}
