#include "replay/worker/hooks/files.h"

#include "base/file.h"
#include "base/text.h"
#include "replay/worker/current.h"
#include "replay/worker/hooks/identity.h"
#include "replay/worker/hooks/probes.h"
#include "replay/worker/memory/space.h"
#include "replay/worker/setup/inputs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAPS_MAX_SIZE = 64 << 20 };

/** Whether the kernel lists @next as more of the mapping before it, since one is a hole. */
static bool continues(const struct uwf_mapping *next)
{
	const struct uwf_mapping *last = next - 1;
	return (last->flags | next->flags) & UWF_MAP_HOLE &&
	       uwf_range_end(last->range) == next->range.start &&
	       uwf_listed_flags(last->flags) == uwf_listed_flags(next->flags) &&
	       strcmp(last->name, next->name) == 0;
}

/** Lists the mapping at @index, and returns the index of the next. */
static size_t put_mapping(size_t index, struct uwf_bytes *text)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	const struct uwf_layout *layout = view->layout;
	const struct uwf_mapping *mapping = &layout->mappings[index];
	struct uwf_range range = mapping->range;
	if (uwf_current.setup.is_running && uwf_current.setup.is_shared)
		range = uwf_setup_listed_range(layout, mapping);
	while (++index < layout->mapping_count && continues(&layout->mappings[index]))
		range.size += range.size ? layout->mappings[index].range.size : 0;
	while (range.size && uwf_edits_unmap(view->edits, uwf_range_end(range) - 1))
		range.size -= UWF_PAGE_SIZE;
	// Programs take an inode of 0 to mean that there is no file.
	uint32_t inode = mapping->name[0] == '/' ? mapping->placement % INT32_MAX + 1 : 0;
	if (range.size)
		uwf_bytes_printf(
			text, "%08" PRIx64 "-%08" PRIx64 " %s %08" PRIx64 " %s %-26" PRIu32 " %s\n",
			range.start, uwf_range_end(range),
			UWF_ACCESS_TEXT(uwf_listed_flags(mapping->flags)), mapping->file_off,
			inode ? "08:01" : "00:00", inode, mapping->name);
	return index;
}

/** The recorded mappings, and among them those that the worker and the target need. */
static void fill_maps(int fd)
{
	const struct uwf_layout *layout = uwf_current.view.layout;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes own = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_error_destroy(uwf_file_read("/proc/self/maps", MAPS_MAX_SIZE, &own));
	uwf_current.setup.inputs |= uwf_current.setup.is_running ? UWF_SETUP_MAPS : 0;
	size_t next = 0;
	for (char *rest = uwf_bytes_text(&own); rest;) {
		const char *line = strsep(&rest, "\n");
		uint64_t start = *line ? strtoull(line, NULL, 16) : UINT64_MAX;
		while (next < layout->mapping_count && layout->mappings[next].range.start <= start)
			next = put_mapping(next, &text);
		// There is only one [stack], [heap] or [vdso], and it is the recorded one.
		if (*line && !uwf_space_find(start) && !uwf_text_ends(line, "]"))
			uwf_bytes_printf(&text, "%s\n", line);
	}
	uwf_fd_write_at(fd, text.data, text.size, 0);
}

static void fill_module(int fd, const struct uwf_module *module)
{
	UWF_EACH(extent, module->extents, module->extent_count)
		uwf_fd_write_at(fd, module->image + extent->start, extent->size, extent->start);
	if (ftruncate(fd, (off_t)module->size) != 0)
		abort();
}

static bool is_own_maps(const char *path)
{
	char *end;
	if (!uwf_text_starts(path, "/proc/") || !uwf_text_ends(path, "/maps"))
		return false;
	path += strlen("/proc/");
	return uwf_text_starts(path, "self/") || uwf_text_starts(path, "thread-self/") ||
	       uwf_identity_real(strtol(path, &end, 10)) == getpid();
}

/** -1 if @path is nothing that the case stands in for. */
static int open_recorded(const char *path)
{
	if (!uwf_current_is_replaying() || !uwf_probes_touch_path(path))
		return -1;
	const struct uwf_layout *layout = uwf_current.view.layout;
	const struct uwf_module *module = NULL;
	UWF_EACH(placement, layout->placements, layout->placement_count)
		if (path[0] == '/' && strcmp(placement->path, path) == 0)
			module = placement->module;
	int fd = module || is_own_maps(path) ? memfd_create("uwf-file", MFD_CLOEXEC) : -1;
	if (fd >= 0 && module)
		fill_module(fd, module);
	else if (fd >= 0)
		fill_maps(fd);
	return fd;
}

static int recorded_openat(int folder_fd, const char *path, int flags, mode_t mode)
{
	int fd = open_recorded(path);
	return fd >= 0 ? fd : openat(folder_fd, path, flags, mode);
}

static int recorded_open(const char *path, int flags, mode_t mode)
{
	return recorded_openat(AT_FDCWD, path, flags, mode);
}

static FILE *recorded_fopen(const char *path, const char *mode)
{
	int fd = open_recorded(path);
	return fd >= 0 ? fdopen(fd, mode) : fopen(path, mode);
}

const struct uwf_hook uwf_file_hooks[] = {
	{"open", recorded_open},       {"open64", recorded_open},
	{"__open_2", recorded_open},   {"openat", recorded_openat},
	{"openat64", recorded_openat}, {"fopen", recorded_fopen},
	{"fopen64", recorded_fopen},   {0},
};
