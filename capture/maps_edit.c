#include "capture/maps_edit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Linux allows 65,530 unless told otherwise. The limit bounds the cost of each change.
enum { MAPPINGS_MAX = 1 << 18 };

uint32_t uwf_maps_flags(uint64_t prot, uint64_t map_flags)
{
	return (prot & PROT_READ ? UWF_MAP_READ : 0u) | (prot & PROT_WRITE ? UWF_MAP_WRITE : 0u) |
	       (prot & PROT_EXEC ? UWF_MAP_EXEC : 0u) |
	       (map_flags & MAP_SHARED ? UWF_MAP_SHARED : 0u);
}

size_t uwf_maps_search(const struct uwf_maps *maps, uint64_t addr)
{
	return uwf_range_search(maps->entries, maps->count, sizeof(*maps->entries), addr);
}

const struct uwf_maps_entry *uwf_maps_find(const struct uwf_maps *maps, uint64_t addr)
{
	return uwf_range_find(maps->entries, maps->count, sizeof(*maps->entries), addr);
}

const struct uwf_mapping *uwf_maps_rename(struct uwf_maps *maps, uint64_t addr, const char *name)
{
	if (!addr || !uwf_maps_find(maps, addr))
		return NULL;
	struct uwf_mapping *mapping = &maps->entries[uwf_maps_search(maps, addr)].mapping;
	free(mapping->name);
	mapping->name = uwf_alloc_string(name);
	return mapping;
}

static void insert(struct uwf_maps *maps, size_t index, struct uwf_maps_entry entry)
{
	entry.mapping.name = uwf_alloc_string(entry.mapping.name);
	entry.mapping.placement = UWF_NO_PLACEMENT;
	struct uwf_maps_entry *last = UWF_APPEND(maps->entries, maps->count);
	struct uwf_maps_entry *slot = &maps->entries[index];
	memmove(slot + 1, slot, (size_t)(last - slot) * sizeof(*slot));
	*slot = entry;
}

void uwf_maps_copy(struct uwf_maps *to, const struct uwf_maps *from)
{
	uwf_maps_deinit(to);
	to->partial = from->partial;
	for (size_t i = 0; i < from->count; i++)
		insert(to, i, from->entries[i]);
}

/** The part of @entry from @addr on. It shares the name. */
static struct uwf_maps_entry tail_of(struct uwf_maps_entry entry, uint64_t addr)
{
	if (entry.inode)
		entry.mapping.file_off += addr - entry.mapping.range.start;
	entry.mapping.range = uwf_range_between(addr, uwf_range_end(entry.mapping.range));
	return entry;
}

/** Makes @addr a boundary, and returns the index of the first entry above it. */
static size_t split(struct uwf_maps *maps, uint64_t addr)
{
	size_t index = uwf_maps_search(maps, addr);
	if (index == maps->count || maps->entries[index].mapping.range.start >= addr)
		return index;
	insert(maps, index + 1, tail_of(maps->entries[index], addr));
	struct uwf_range *head = &maps->entries[index].mapping.range;
	head->size = addr - head->start;
	return index + 1;
}

static void join_to_previous(struct uwf_maps *maps, size_t index)
{
	if (!index || index >= maps->count)
		return;
	struct uwf_maps_entry *low = &maps->entries[index - 1], *high = low + 1;
	if (uwf_range_end(low->mapping.range) != high->mapping.range.start ||
	    low->mapping.flags != high->mapping.flags || low->inode != high->inode ||
	    low->device != high->device || strcmp(low->mapping.name, high->mapping.name) != 0 ||
	    (low->inode &&
	     low->mapping.file_off + low->mapping.range.size != high->mapping.file_off))
		return;
	low->mapping.range.size += high->mapping.range.size;
	uwf_maps_remove(maps, index);
}

void uwf_maps_unmap(struct uwf_maps *maps, struct uwf_range range)
{
	if (!uwf_range_is_valid(range))
		return;
	range = uwf_range_pages(range);
	size_t first = split(maps, range.start);
	for (size_t end = split(maps, uwf_range_end(range)); end > first; end--)
		uwf_maps_remove(maps, end - 1);
}

void uwf_maps_map(struct uwf_maps *maps, const struct uwf_maps_entry *entry)
{
	if (!uwf_range_is_valid(entry->mapping.range))
		return;
	struct uwf_maps_entry added = *entry;
	added.mapping.range = uwf_range_pages(added.mapping.range);
	uwf_maps_unmap(maps, added.mapping.range);
	if (maps->count >= MAPPINGS_MAX) {
		maps->partial = true;
		return;
	}
	size_t index = uwf_maps_search(maps, added.mapping.range.start);
	insert(maps, index, added);
	join_to_previous(maps, index + 1);
	join_to_previous(maps, index);
}

void uwf_maps_protect(struct uwf_maps *maps, struct uwf_range range, uint32_t flags)
{
	if (!uwf_range_is_valid(range))
		return;
	range = uwf_range_pages(range);
	size_t first = split(maps, range.start), end = split(maps, uwf_range_end(range));
	for (size_t i = first; i < end; i++) {
		struct uwf_mapping *mapping = &maps->entries[i].mapping;
		mapping->flags = (mapping->flags & UWF_MAP_SHARED) | flags;
	}
	for (size_t i = end + 1; i-- > first;)
		join_to_previous(maps, i);
}

void uwf_maps_move(struct uwf_maps *maps, struct uwf_range from, struct uwf_range to)
{
	const struct uwf_maps_entry *found = uwf_maps_find(maps, from.start);
	if (!found)
		return;
	struct uwf_maps_entry moved = tail_of(*found, from.start);
	UWF_AUTO(uwf_freep) char *name = uwf_alloc_string(moved.mapping.name);
	moved.mapping.name = name;
	moved.mapping.range = to;
	uwf_maps_unmap(maps, from);
	uwf_maps_map(maps, &moved);
}
