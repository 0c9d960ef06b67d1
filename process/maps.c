#include "process/maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "process/proc.h"

void uwf_maps_deinit(struct uwf_maps *maps)
{
	UWF_EACH(entry, maps->entries, maps->count)
		free(entry->mapping.name);
	free(maps->entries);
	*maps = (struct uwf_maps){0};
}

/** Appends the mapping on @line. Returns false if the line is something else. */
static bool add_line(struct uwf_maps *maps, const char *line)
{
	struct uwf_maps_entry entry = {.mapping.placement = UWF_NO_PLACEMENT};
	uint64_t start, end;
	unsigned major, minor;
	char access[5] = "";
	int name_off = 0;
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4[-rwxsp] %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &start, &end, access, &entry.mapping.file_off, &major, &minor, &entry.inode,
		   &name_off) != 7)
		return false;
	entry.mapping.range = uwf_range_between(start, end);
	entry.mapping.flags =
		(access[0] == 'r' ? UWF_MAP_READ : 0u) | (access[1] == 'w' ? UWF_MAP_WRITE : 0u) |
		(access[2] == 'x' ? UWF_MAP_EXEC : 0u) | (access[3] == 's' ? UWF_MAP_SHARED : 0u);
	entry.mapping.name = uwf_alloc_string(line + name_off);
	entry.device = makedev(major, minor);
	*UWF_APPEND(maps->entries, maps->count) = entry;
	return true;
}

void uwf_maps_add_text(struct uwf_maps *maps, const char *text)
{
	UWF_AUTO(uwf_freep) char *copy = uwf_alloc_string(text);
	for (char *rest = copy; rest;)
		add_line(maps, strsep(&rest, "\n"));
}

bool uwf_maps_add_thread(struct uwf_maps *maps, pid_t tid)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	if (uwf_proc_read(tid, "maps", &text))
		uwf_maps_add_text(maps, uwf_bytes_text(&text));
	return maps->count;
}

void uwf_maps_remove(struct uwf_maps *maps, size_t index)
{
	struct uwf_maps_entry *entry = &maps->entries[index];
	free(entry->mapping.name);
	memmove(entry, entry + 1, (--maps->count - index) * sizeof(*entry));
}

char *uwf_maps_find_file(pid_t tid, const struct uwf_maps_entry *entry, struct stat *status_out)
{
	// map_files needs root, and `exe` is only the program, but both find deleted files.
	char *names[] = {
		uwf_alloc_format("map_files/%" PRIx64 "-%" PRIx64, entry->mapping.range.start,
				 uwf_range_end(entry->mapping.range)),
		uwf_alloc_format("root/%s", entry->mapping.name),
		uwf_alloc_string("exe"),
	};
	char *found = NULL;
	for (size_t i = 0; i < UWF_COUNT(names); i++) {
		UWF_AUTO(uwf_freep) char *path = uwf_proc_path(tid, names[i]);
		if (!found && stat(path, status_out) == 0 && S_ISREG(status_out->st_mode) &&
		    status_out->st_ino == entry->inode)
			found = UWF_TAKE(path);
		free(names[i]);
	}
	return found;
}
