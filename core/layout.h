/** A process's address space at one moment. Many snapshots share one. */
#pragma once

#include "core/memory.h"
#include "core/module.h"

enum uwf_mapping_flags {
	UWF_MAP_READ = 1 << 0,
	UWF_MAP_WRITE = 1 << 1,
	UWF_MAP_EXEC = 1 << 2,
	UWF_MAP_SHARED = 1 << 3,
	/** It holds its module's bytes unchanged. Data that the loader relocates does not. */
	UWF_MAP_BACKED = 1 << 4,
	/** Code of a file that was not found. Nothing tells how to unwind a frame in it. */
	UWF_MAP_LOST = 1 << 5,
	/** Holes, which allow no access although the kernel lists them as part of a mapping. */
	UWF_MAP_GUARD = 1 << 6,
	UWF_MAP_PAST_END = 1 << 7,

	UWF_MAP_ACCESS = UWF_MAP_READ | UWF_MAP_WRITE | UWF_MAP_EXEC,
	UWF_MAP_HOLE = UWF_MAP_GUARD | UWF_MAP_PAST_END,
};

/** A hole's flags have the access that the kernel lists for it, moved up by this. */
enum { UWF_MAP_LISTED_SHIFT = 8 };

/** The flags for a hole of @kind, in a mapping that has @flags. */
static inline uint32_t uwf_hole_flags(uint32_t flags, uint32_t kind)
{
	return (flags & ~(uint32_t)UWF_MAP_ACCESS) | kind |
	       (flags & UWF_MAP_ACCESS) << UWF_MAP_LISTED_SHIFT;
}

/** The access and the sharing that /proc/PID/maps shows. */
static inline uint32_t uwf_listed_flags(uint32_t flags)
{
	return (flags & (UWF_MAP_ACCESS | UWF_MAP_SHARED)) |
	       (flags >> UWF_MAP_LISTED_SHIFT & UWF_MAP_ACCESS);
}

#define UWF_NO_PLACEMENT UINT32_MAX

struct uwf_mapping {
	/** Whole pages. */
	struct uwf_range range;
	uint64_t file_off;
	uint32_t flags;
	/** Which of the layout's placements it is a part of, or UWF_NO_PLACEMENT. */
	uint32_t placement;
	/** As in /proc/PID/maps. May be empty. */
	char *name;
};

/** A module loaded at an address, with what the dynamic loader would tell an unwinder of it. */
struct uwf_placement {
	struct uwf_range range;
	struct uwf_id module_id;
	/** A reference. NULL until the module is loaded, which listing a case does not need. */
	struct uwf_module *module;
	char *path;
	/** In hex. May be empty. */
	char *build_id;
	/** What was added to the ELF file's addresses. */
	uint64_t bias;
	/** 0 where the module has no such thing. */
	uint64_t phdr_addr, eh_frame_hdr_addr, eh_frame_addr;
	uint32_t phdr_count;
};

/** Shared by counting references, and not changed once it is. */
struct uwf_layout {
	struct uwf_id id;
	size_t ref_count;
	/** The source did not list every mapping, so a gap may not really be unmapped. */
	bool partial;
	/** It has Go's runtime. Only capturing asks this, so it is never stored. */
	bool has_goroutines;
	/** What the main stack would have grown into. May be empty. */
	struct uwf_range stack_growth;
	/** Both sorted and disjoint. */
	struct uwf_mapping *mappings;
	size_t mapping_count;
	struct uwf_placement *placements;
	size_t placement_count;
	/** Bytes that stay the same while the mappings do, such as dynamic sections. */
	struct uwf_memory memory;
	/** Skippable records from a later version, kept so that the id stays the same. */
	struct uwf_bytes unknown_records;
};

/** An address as a place in a module. */
struct uwf_location {
	/** NULL outside every module. */
	const struct uwf_placement *placement;
	/** The ELF file's own address, as addr2line takes it. For JIT code, the process's. */
	uint64_t offset;
	/** NULL if there is none, or the module is not loaded. */
	const struct uwf_symbol *symbol;
};

struct uwf_layout *uwf_layout_create(void);
struct uwf_layout *uwf_layout_ref(struct uwf_layout *layout);
void uwf_layout_unref(struct uwf_layout *layout);
UWF_DEFINE_AUTO(struct uwf_layout, uwf_layout_unref)

/** Drops a set's reference to each layout in it. */
void uwf_layout_set_deinit(struct uwf_id_set *layouts);

/** A copy that may be changed. It shares the modules. */
struct uwf_layout *uwf_layout_clone(const struct uwf_layout *layout);

/** Appends a copy of @mapping. Returns false unless it is whole pages above those so far. */
bool uwf_layout_add_mapping(struct uwf_layout *layout, const struct uwf_mapping *mapping);

const struct uwf_mapping *uwf_layout_find_mapping(const struct uwf_layout *layout, uint64_t addr);
const struct uwf_placement *uwf_layout_find_placement(const struct uwf_layout *layout,
						      uint64_t addr);

/** The loaded module whose bytes @mapping holds, or NULL. */
struct uwf_module *uwf_layout_backing(const struct uwf_layout *layout,
				      const struct uwf_mapping *mapping);

/** Whether @mapping, which may be NULL, is a module's code that only this process would see
 * changed. */
bool uwf_layout_can_patch(const struct uwf_layout *layout, const struct uwf_mapping *mapping);

/** Fills in missing modules from @modules. Returns false if one is absent. */
bool uwf_layout_link(struct uwf_layout *layout, const struct uwf_id_set *modules);

void uwf_layout_put(const struct uwf_layout *layout, struct uwf_bytes *out);

/** The body of a UWF_TAG_LAYOUT record. Decoding leaves the id and the modules to the caller. */
void uwf_layout_encode(const struct uwf_layout *layout, struct uwf_bytes *out);
UWF_CHECKED struct uwf_error *uwf_layout_decode(struct uwf_reader body,
						struct uwf_layout **layout_out);

/** How many pages of its loaded modules are kept. */
uint64_t uwf_layout_module_page_count(const struct uwf_layout *layout);

/** As in /proc/PID/maps, such as "r-xp". It lasts to the end of the enclosing block. */
#define UWF_ACCESS_TEXT(flags)                                                         \
	((char[]){(flags)&UWF_MAP_READ ? 'r' : '-', (flags)&UWF_MAP_WRITE ? 'w' : '-', \
		  (flags)&UWF_MAP_EXEC ? 'x' : '-', (flags)&UWF_MAP_SHARED ? 's' : 'p', 0})
