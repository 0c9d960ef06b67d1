#include "replay/worker/setup/inputs.h"

#include "base/random.h"

#include <string.h>

static struct uwf_range fully_grown(const struct uwf_layout *layout, struct uwf_range stack)
{
	return uwf_range_end(layout->stack_growth) == stack.start
		       ? uwf_range_between(layout->stack_growth.start, uwf_range_end(stack))
		       : stack;
}

struct uwf_range uwf_setup_listed_range(const struct uwf_layout *layout,
					const struct uwf_mapping *mapping)
{
	if (strcmp(mapping->name, "[stack]") == 0)
		return fully_grown(layout, mapping->range);
	return mapping->placement != UWF_NO_PLACEMENT || mapping->flags & UWF_MAP_EXEC
		       ? mapping->range
		       : (struct uwf_range){0};
}

struct uwf_range uwf_setup_thread_stack(const struct uwf_snapshot *view)
{
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(view->layout, uwf_snapshot_sp(view));
	return mapping ? fully_grown(view->layout, mapping->range) : (struct uwf_range){0};
}

static uint64_t mix_range(uint64_t key, struct uwf_range range)
{
	return uwf_mix(uwf_mix(key, range.start), range.size);
}

static uint64_t mix_bytes(uint64_t key, const void *bytes, size_t size)
{
	for (size_t off = 0; off < size; off += UWF_WORD_SIZE)
		key = uwf_mix(key, uwf_le_load((const uint8_t *)bytes + off,
					       uwf_min(size - off, UWF_WORD_SIZE)));
	return key;
}

static uint64_t mix_maps(uint64_t key, const struct uwf_layout *layout)
{
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		struct uwf_range range = uwf_setup_listed_range(layout, mapping);
		if (range.size)
			key = mix_bytes(uwf_mix(mix_range(key, range), mapping->flags),
					mapping->name, strlen(mapping->name));
	}
	return key;
}

static uint64_t mix_module_data(uint64_t key, const struct uwf_layout *layout,
				const struct uwf_memory *memory)
{
	UWF_EACH(region, memory->regions, memory->count) {
		const struct uwf_mapping *mapping =
			uwf_layout_find_mapping(layout, region->range.start);
		if (mapping && mapping->placement != UWF_NO_PLACEMENT)
			key = mix_bytes(mix_range(key, region->range), region->bytes,
					region->range.size);
	}
	return key;
}

uint64_t uwf_setup_key(const struct uwf_snapshot *view, uint8_t filler, unsigned inputs)
{
	const struct uwf_layout *layout = view->layout;
	uint64_t key = uwf_snapshot_modules_key(view);
	UWF_EACH(placement, layout->placements, layout->placement_count)
		key = mix_bytes(key, placement->path, strlen(placement->path));
	// No fault shows a read of the data that a snapshot holds, so that is taken as read.
	uint64_t data_key = mix_module_data(key, layout, &view->memory);
	if (inputs & UWF_SETUP_DATA || data_key != key)
		key = uwf_mix(mix_module_data(data_key, layout, &layout->memory), filler);
	if (inputs & UWF_SETUP_MAPS)
		key = mix_maps(key, layout);
	return inputs & UWF_SETUP_STACK ? mix_range(key, uwf_setup_thread_stack(view)) : key;
}
