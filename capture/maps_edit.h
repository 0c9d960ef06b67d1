/**
 * Does to a sorted list of mappings what the kernel's calls do, for sources that record the changes
 * and not the list. A range is rounded out to pages, and one that is not valid changes nothing.
 */
#pragma once

#include "process/maps.h"

/** The mapping flags for mmap()'s PROT_ and MAP_ bits. */
uint32_t uwf_maps_flags(uint64_t prot, uint64_t map_flags);

/** The index of the first entry that ends above @addr, or the count. */
size_t uwf_maps_search(const struct uwf_maps *maps, uint64_t addr);
const struct uwf_maps_entry *uwf_maps_find(const struct uwf_maps *maps, uint64_t addr);

/** Names the mapping that holds @addr, and returns it. NULL if there is none, or @addr is 0. */
const struct uwf_mapping *uwf_maps_rename(struct uwf_maps *maps, uint64_t addr, const char *name);

/** Replaces the contents of @to. */
void uwf_maps_copy(struct uwf_maps *to, const struct uwf_maps *from);

/** Puts a copy of @entry over whatever is there, and joins it to neighbours that continue it. */
void uwf_maps_map(struct uwf_maps *maps, const struct uwf_maps_entry *entry);
void uwf_maps_unmap(struct uwf_maps *maps, struct uwf_range range);

/** Sets the read, write and execute flags. */
void uwf_maps_protect(struct uwf_maps *maps, struct uwf_range range, uint32_t flags);

/** As mremap(). */
void uwf_maps_move(struct uwf_maps *maps, struct uwf_range from, struct uwf_range to);
