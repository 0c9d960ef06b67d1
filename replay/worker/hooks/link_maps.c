#include "replay/worker/hooks/link_maps.h"

#include "base/text.h"
#include "core/view.h"
#include "replay/worker/current.h"
#include "replay/worker/hooks/dynamic.h"
#include "replay/worker/hooks/imports.h"
#include "replay/worker/memory/space.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum { LINK_MAPS_MAX = 16384 };

/** One for each placement of the current case, filled in when a target may come to see it. */
static struct link_map *link_maps;

static size_t placement_count(void)
{
	return uwf_current_is_replaying()
		       ? uwf_min(uwf_current.view.layout->placement_count, LINK_MAPS_MAX)
		       : 0;
}

/** NULL past the last, and for one that an edit has unloaded. */
static const struct uwf_placement *placement_of(size_t index)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	return index < placement_count() &&
			       uwf_view_is_loaded(view, &view->layout->placements[index])
		       ? &view->layout->placements[index]
		       : NULL;
}

/** Fills in the whole list, since a target may follow its links. */
static struct link_map *link_map_of(const struct uwf_placement *wanted)
{
	struct link_map *last = NULL;
	for (size_t i = 0; i < placement_count(); i++) {
		const struct uwf_placement *placement = placement_of(i);
		if (!placement)
			continue;
		uint64_t dynamic_addr = uwf_dynamic_addr(placement->module);
		link_maps[i] = (struct link_map){
			.l_addr = placement->bias,
			.l_name = placement->path,
			.l_ld = dynamic_addr ? (void *)(placement->bias + dynamic_addr) : NULL,
			.l_prev = last};
		if (last)
			last->l_next = &link_maps[i];
		last = &link_maps[i];
	}
	return &link_maps[wanted - uwf_current.view.layout->placements];
}

/** The recorded path is the kernel's: with links resolved, and a mark if the file is gone. */
static bool is_named(const struct uwf_placement *placement, const char *name)
{
	const char *path = strchr(name, '/') ? placement->path : uwf_path_name(placement->path);
	if (uwf_text_starts(path, "/usr/lib") && uwf_text_starts(name, "/lib"))
		path += strlen("/usr");
	if (uwf_text_starts(path, name) &&
	    (!path[strlen(name)] || strcmp(path + strlen(name), " (deleted)") == 0))
		return true;
	return !strchr(name, '/') && strcmp(uwf_dynamic_soname(placement->module), name) == 0;
}

static const struct uwf_placement *find_named(const char *name)
{
	for (size_t i = 0; name && *name && i < placement_count(); i++)
		if (placement_of(i) && is_named(placement_of(i), name))
			return placement_of(i);
	return NULL;
}

static bool asks_for_recorded(uint64_t name, uint64_t flags)
{
	return flags & RTLD_NOLOAD && find_named((const char *)name);
}

static void *recorded_dlopen(const char *name)
{
	return link_map_of(find_named(name));
}

static bool is_handle(uint64_t handle, uint64_t unused)
{
	(void)unused;
	return handle - (uint64_t)link_maps < LINK_MAPS_MAX * sizeof(*link_maps);
}

static int recorded_dlclose(void)
{
	return 0;
}

static int recorded_dlinfo(struct link_map *handle, int request, void *answer)
{
	// RTLD_DI_PHDR, which came with glibc 2.36.
	enum { PROGRAM_HEADERS = 11 };
	const struct uwf_placement *placement = placement_of((size_t)(handle - link_maps));
	if (request == RTLD_DI_LINKMAP) {
		*(struct link_map **)answer = placement ? link_map_of(placement) : handle;
	} else if (request == RTLD_DI_LMID) {
		*(Lmid_t *)answer = LM_ID_BASE;
	} else if (request == RTLD_DI_ORIGIN && placement && *placement->path == '/') {
		size_t size = (size_t)(uwf_path_name(placement->path) - 1 - placement->path);
		*(char *)mempcpy(answer, placement->path, size) = '\0';
	} else if (request == PROGRAM_HEADERS && placement) {
		*(void **)answer = (void *)placement->phdr_addr;
		return (int)placement->phdr_count;
	} else {
		return -1;
	}
	return 0;
}

/** Recorded code never runs, so a library that the worker has too gives its own symbols. */
static void *recorded_dlvsym(struct link_map *handle, const char *name, const char *version)
{
	const struct uwf_placement *placement = placement_of((size_t)(handle - link_maps));
	if (!placement)
		return NULL;
	const char *soname = uwf_dynamic_soname(placement->module);
	void *own = dlopen(*soname ? soname : placement->path, RTLD_LAZY | RTLD_NOLOAD);
	if (own)
		return version ? dlvsym(own, name, version) : dlsym(own, name);
	struct uwf_dynamic_symbol symbol = uwf_dynamic_find_name(placement->module, name);
	return symbol.entry ? (void *)(placement->bias + symbol.addr) : NULL;
}

static void *recorded_dlsym(struct link_map *handle, const char *name)
{
	return recorded_dlvsym(handle, name, NULL);
}

static const struct uwf_placement *find_holder(uint64_t addr)
{
	const struct uwf_layout *layout = uwf_current.view.layout;
	const struct uwf_placement *placement = uwf_layout_find_placement(layout, addr);
	return placement ? placement_of((size_t)(placement - layout->placements)) : NULL;
}

static bool is_recorded_addr(uint64_t addr, uint64_t unused)
{
	(void)unused;
	if (!uwf_current_is_replaying())
		return false;
	if (!uwf_space_is_own(addr))
		uwf_view_note_module_gap(&uwf_current.view, addr);
	return find_holder(addr);
}

static int recorded_dladdr1(uint64_t addr, Dl_info *info, const void **extra, int flags)
{
	const struct uwf_placement *placement = find_holder(addr);
	struct uwf_dynamic_symbol symbol =
		uwf_dynamic_find_addr(placement->module, addr - placement->bias);
	*info = (Dl_info){.dli_fname = placement->path,
			  .dli_fbase = (void *)placement->range.start,
			  .dli_sname = symbol.name,
			  .dli_saddr =
				  symbol.entry ? (void *)(placement->bias + symbol.addr) : NULL};
	if (flags == RTLD_DL_SYMENT)
		*extra = symbol.entry;
	if (flags == RTLD_DL_LINKMAP)
		*extra = link_map_of(placement);
	return 1;
}

static int recorded_dladdr(uint64_t addr, Dl_info *info)
{
	return recorded_dladdr1(addr, info, NULL, 0);
}

void uwf_link_maps_init(void)
{
	static const struct uwf_partial_hook hooks[] = {
		{"dlopen", recorded_dlopen, asks_for_recorded},
		{"dlclose", recorded_dlclose, is_handle},
		{"dlinfo", recorded_dlinfo, is_handle},
		{"dlsym", recorded_dlsym, is_handle},
		{"dlvsym", recorded_dlvsym, is_handle},
		{"dladdr", recorded_dladdr, is_recorded_addr},
		{"dladdr1", recorded_dladdr1, is_recorded_addr},
	};
	link_maps = uwf_alloc_pages(LINK_MAPS_MAX * sizeof(*link_maps));
	uwf_imports_set_partial_hooks(hooks, UWF_COUNT(hooks));
}
