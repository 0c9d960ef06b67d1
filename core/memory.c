#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

void uwf_memory_deinit(struct uwf_memory *memory)
{
	for (size_t i = 0; i < memory->count && !memory->borrowed; i++)
		free((void *)memory->regions[i].bytes);
	free(memory->regions);
	*memory = (struct uwf_memory){0};
}

static size_t search(const struct uwf_memory *memory, uint64_t addr)
{
	return uwf_range_search(memory->regions, memory->count, sizeof(*memory->regions), addr);
}

static void insert(struct uwf_memory *memory, size_t index, struct uwf_range range,
		   const uint8_t *bytes)
{
	struct uwf_region *last = UWF_APPEND(memory->regions, memory->count);
	struct uwf_region *slot = &memory->regions[index];
	memmove(slot + 1, slot, (size_t)(last - slot) * sizeof(*slot));
	*slot = (struct uwf_region){range,
				    memory->borrowed ? bytes : uwf_alloc_copy(bytes, range.size)};
}

void uwf_memory_add(struct uwf_memory *memory, struct uwf_range range, const uint8_t *bytes)
{
	if (!uwf_range_is_valid(range))
		return;
	for (uint64_t addr = range.start, end = uwf_range_end(range); addr < end;) {
		size_t index = search(memory, addr);
		struct uwf_range next = {end, 0};
		if (index < memory->count)
			next = memory->regions[index].range;
		struct uwf_range gap = uwf_range_between(addr, uwf_min(next.start, end));
		if (gap.size)
			insert(memory, index, gap, bytes + (addr - range.start));
		addr = uwf_range_end(next);
	}
}

void uwf_memory_add_except(struct uwf_memory *memory, const struct uwf_memory *from,
			   struct uwf_range hole)
{
	UWF_EACH(region, from->regions, from->count) {
		struct uwf_range cut = uwf_range_overlap(region->range, hole);
		uint64_t start = region->range.start, end = uwf_range_end(region->range);
		uwf_memory_add(memory, uwf_range_between(start, cut.size ? cut.start : end),
			       region->bytes);
		if (cut.size)
			uwf_memory_add(memory, uwf_range_between(uwf_range_end(cut), end),
				       region->bytes + (uwf_range_end(cut) - start));
	}
}

const struct uwf_region *uwf_memory_find(const struct uwf_memory *memory, uint64_t addr)
{
	return uwf_range_find(memory->regions, memory->count, sizeof(*memory->regions), addr);
}

bool uwf_memory_touches(const struct uwf_memory *memory, struct uwf_range range)
{
	size_t index = search(memory, range.start);
	return index < memory->count && uwf_range_overlap(memory->regions[index].range, range).size;
}

void uwf_memory_overlay(const struct uwf_memory *memory, struct uwf_range range, uint8_t *buf)
{
	for (size_t i = search(memory, range.start); i < memory->count; i++) {
		const struct uwf_region *region = &memory->regions[i];
		struct uwf_range part = uwf_range_overlap(region->range, range);
		if (!part.size)
			return;
		memcpy(buf + (part.start - range.start),
		       region->bytes + (part.start - region->range.start), part.size);
	}
}

uint64_t uwf_memory_size(const struct uwf_memory *memory)
{
	uint64_t size = 0;
	UWF_EACH(region, memory->regions, memory->count)
		size += region->range.size;
	return size;
}

void uwf_memory_encode(const struct uwf_memory *memory, struct uwf_bytes *out)
{
	UWF_EACH(region, memory->regions, memory->count) {
		size_t body_off = uwf_record_begin(out, UWF_TAG_REGION);
		uwf_bytes_put_u64(out, region->range.start);
		uwf_bytes_put(out, region->bytes, region->range.size);
		uwf_record_end(out, body_off);
	}
}

void uwf_memory_decode_region(struct uwf_memory *memory, struct uwf_reader *body)
{
	struct uwf_range range = {.start = uwf_reader_u64(body)};
	range.size = body->size;
	if (uwf_range_is_valid(range) && search(memory, range.start) == memory->count)
		insert(memory, memory->count, range, body->data);
	else
		body->failed = true;
}
