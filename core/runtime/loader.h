/**
 * The libraries that a program could unload, and where glibc's loader keeps track of them. It is a
 * skippable record of a snapshot whose handler runs in place.
 */
#pragma once

#include "core/snapshot.h"

enum { UWF_TAG_LOADER = 0x510, UWF_UNLOADABLE_MAX = 64, UWF_LOOKUP_TABLE_COUNT = 2 };

struct uwf_unloadable {
	/** Its placement's start, and its `struct link_map`. */
	uint64_t start_addr, map_addr;
	/** Its entry in each of _dl_find_object()'s tables, or 0. */
	uint64_t lookup_addrs[UWF_LOOKUP_TABLE_COUNT];
};

struct uwf_loader {
	/** Of the 32-bit count of loaded modules. */
	uint64_t count_addr;
	struct uwf_unloadable libraries[UWF_UNLOADABLE_MAX];
	size_t library_count;
};

/** For a snapshot that has none yet, and is to be sealed afterwards. */
void uwf_loader_put(const struct uwf_loader *loader, struct uwf_snapshot *snapshot);

/** Gives no library if @snapshot has no such record. */
void uwf_loader_find(const struct uwf_snapshot *snapshot, struct uwf_loader *loader_out);

/** NULL unless @placement, which may be NULL, can be unloaded. */
const struct uwf_unloadable *uwf_loader_find_library(const struct uwf_loader *loader,
						     const struct uwf_placement *placement);
