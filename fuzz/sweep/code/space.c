#include "fuzz/sweep/code/space.h"

#include <stdlib.h>

// A breakpoint is written only where the next few bytes are the module's too.
enum { CONTEXT_SIZE = 8, CHUNK_SIZE = 32 << 10 };

void uwf_swept_code_deinit(struct uwf_swept_code *code)
{
	while (code->module_count)
		uwf_swept_module_destroy(code->modules[--code->module_count]);
	free(code->modules);
	free(code->spaces);
}

struct uwf_swept_module *uwf_swept_code_find(const struct uwf_swept_code *code,
					     const struct uwf_id *id)
{
	struct uwf_swept_module **found = UWF_FIND(item, code->modules, code->module_count,
						   uwf_id_compare(&(*item)->id, id) == 0);
	return found ? *found : NULL;
}

/** A part of a region: the module's bytes and marks, and what the process has there. */
struct chunk {
	const uint8_t *original;
	const char *breakpoint;
	const uint16_t *marks;
	uint8_t live[CHUNK_SIZE + CONTEXT_SIZE];
	size_t size;
};

/** False where the program has rewritten its code, or something else has been mapped. */
static bool is_intact(const struct chunk *chunk, const struct uwf_arch *arch, size_t index)
{
	size_t width = arch->breakpoint_size;
	size_t end = uwf_min(index + CONTEXT_SIZE, chunk->size);
	for (size_t i = index; i + width <= end; i += width)
		if (memcmp(chunk->live + i, chunk->original + i, width) != 0 &&
		    !(chunk->marks[i] & UWF_MARK_WAS_PLANTED &&
		      memcmp(chunk->live + i, chunk->breakpoint, width) == 0))
			return false;
	return index + width <= end;
}

void uwf_space_write(struct uwf_space *space, const struct uwf_code_region *region,
		     struct uwf_range range, bool keeps_planted)
{
	const struct uwf_arch *arch = region->module->tables->arch;
	uint64_t offset = range.start - region->bias;
	struct uwf_reader code = uwf_swept_module_code(region->module, offset);
	if (!code.size)
		return;
	struct chunk chunk;
	chunk.original = code.data;
	chunk.breakpoint = space->breakpoint ? space->breakpoint : arch->breakpoint;
	chunk.marks = uwf_marks_at(region->module, offset);
	size_t count = uwf_min(range.size, code.size);
	while (count && !(chunk.marks[count - 1] & UWF_MARK_WAS_PLANTED))
		count--;
	uint64_t room = uwf_min(code.size, uwf_range_end(region->range) - range.start);
	chunk.size = count ? space->process.read(space->process.context, range.start, chunk.live,
						 uwf_min(count + CONTEXT_SIZE, room))
			   : 0;
	UWF_AUTO(uwf_freep) struct uwf_breakpoint_change *changes = NULL;
	size_t change_count = 0, first = SIZE_MAX, end = 0;
	for (size_t i = 0; i < count; i++) {
		if (!(chunk.marks[i] & UWF_MARK_WAS_PLANTED) || !is_intact(&chunk, arch, i))
			continue;
		bool is_planted = keeps_planted && chunk.marks[i] & UWF_MARK_PLANTED;
		const void *wanted = is_planted ? (const void *)chunk.breakpoint : code.data + i;
		*UWF_APPEND(changes, change_count) =
			(struct uwf_breakpoint_change){range.start + i, is_planted};
		if (memcmp(chunk.live + i, wanted, arch->breakpoint_size) == 0)
			continue;
		memcpy(chunk.live + i, wanted, arch->breakpoint_size);
		first = uwf_min(first, i);
		end = i + arch->breakpoint_size;
	}
	if (change_count)
		space->write(space, changes, change_count,
			     uwf_range_between(range.start + first, range.start + end),
			     end ? chunk.live + first : NULL);
}

static void write_region(struct uwf_space *space, const struct uwf_code_region *region,
			 bool keeps_planted)
{
	for (uint64_t done = 0; done < region->range.size; done += CHUNK_SIZE)
		uwf_space_write(space, region,
				(struct uwf_range){region->range.start + done,
						   uwf_min(CHUNK_SIZE, region->range.size - done)},
				keeps_planted);
}

static void write_place(struct uwf_space *space, struct uwf_code_place place)
{
	UWF_EACH(region, space->regions, space->is_released ? 0 : space->region_count)
		if (region->module == place.module &&
		    uwf_range_has(region->range, place.offset + region->bias))
			uwf_space_write(space, region,
					(struct uwf_range){place.offset + region->bias, 1}, true);
}

void uwf_swept_code_plant(struct uwf_swept_code *code, struct uwf_code_place place)
{
	if (!uwf_swept_module_plant(place.module, place.offset))
		return;
	UWF_EACH(space, code->spaces, code->space_count)
		write_place(*space, place);
	if (code->on_plant)
		code->on_plant(code->context, place);
}

void uwf_swept_code_lift(struct uwf_swept_code *code, struct uwf_space *space,
			 struct uwf_code_place place)
{
	*uwf_marks_at(place.module, place.offset) &= (uint16_t)~UWF_MARK_PLANTED;
	UWF_EACH(other, code->spaces, code->space_count)
		if (!space || *other == space)
			write_place(*other, place);
}

void uwf_space_init(struct uwf_space *space, const struct uwf_space *parent)
{
	*UWF_APPEND(space->code->spaces, space->code->space_count) = space;
	if (!parent || !parent->layout)
		return;
	space->layout = uwf_layout_ref(parent->layout);
	UWF_EACH(region, parent->regions, parent->region_count)
		*UWF_APPEND(space->regions, space->region_count) = *region;
	// It may have been forked just before its parent's were taken out.
	if (parent->is_released)
		uwf_space_release(space);
}

void uwf_space_deinit(struct uwf_space *space)
{
	struct uwf_swept_code *code = space->code;
	struct uwf_space **own = UWF_FIND(item, code->spaces, code->space_count, *item == space);
	if (own)
		*own = code->spaces[--code->space_count];
	uwf_layout_unref(space->layout);
	free(space->regions);
}

struct uwf_swept_module *uwf_swept_code_meet(struct uwf_swept_code *code,
					     const struct uwf_placement *placement)
{
	struct uwf_swept_module *module = uwf_swept_code_find(code, &placement->module_id);
	if (module)
		return module;
	module = uwf_swept_module_create(placement, code->wants(code->context, placement));
	*UWF_APPEND(code->modules, code->module_count) = module;
	if (module->is_swept)
		code->on_module(code->context, module);
	return module;
}

static bool has_region(const struct uwf_code_region *regions, size_t count,
		       const struct uwf_code_region *region)
{
	return UWF_FIND(item, regions, count, memcmp(item, region, sizeof(*region)) == 0);
}

void uwf_space_update(struct uwf_space *space, struct uwf_layout *layout)
{
	if (layout == space->layout)
		return;
	UWF_AUTO(uwf_freep) struct uwf_code_region *old = UWF_TAKE(space->regions);
	size_t old_count = space->region_count;
	space->region_count = 0;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		if (!uwf_layout_can_patch(layout, mapping))
			continue;
		const struct uwf_placement *placement = &layout->placements[mapping->placement];
		*UWF_APPEND(space->regions, space->region_count) = (struct uwf_code_region){
			mapping->range, uwf_swept_code_meet(space->code, placement),
			placement->bias};
	}
	uwf_layout_unref(space->layout);
	space->layout = uwf_layout_ref(layout);
	UWF_EACH(region, old, space->is_released ? 0 : old_count)
		if (!has_region(space->regions, space->region_count, region))
			write_region(space, region, false);
	UWF_EACH(region, space->regions, space->is_released ? 0 : space->region_count)
		if (!has_region(old, old_count, region))
			write_region(space, region, true);
}

void uwf_space_release(struct uwf_space *space)
{
	UWF_EACH(region, space->regions, space->is_released ? 0 : space->region_count)
		write_region(space, region, false);
	space->is_released = true;
}

void uwf_space_plant_all(struct uwf_space *space)
{
	space->is_released = false;
	UWF_EACH(region, space->regions, space->region_count)
		write_region(space, region, true);
}

struct uwf_code_place uwf_space_locate(const struct uwf_space *space, uint64_t addr)
{
	const struct uwf_code_region *region =
		uwf_range_find(space->regions, space->region_count, sizeof(*space->regions), addr);
	if (!region || !uwf_range_has(region->module->span, addr - region->bias))
		return (struct uwf_code_place){0};
	return (struct uwf_code_place){region->module, addr - region->bias};
}

bool uwf_space_has_code_in(const struct uwf_space *space, struct uwf_range range)
{
	return uwf_range_is_valid(range) && UWF_FIND(item, space->regions, space->region_count,
						     uwf_range_overlap(item->range, range).size);
}
