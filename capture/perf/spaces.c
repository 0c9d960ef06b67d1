#include "capture/perf/spaces.h"

#include "capture/maps_edit.h"
#include "corpus/digest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/** What a mapping's record says about which file it is of. */
struct uwf_perf_file {
	struct uwf_id key;
	uint64_t number, inode, generation;
	char *build_id;
};

static void space_destroy(void *object)
{
	struct uwf_perf_space *space = object;
	uwf_maps_deinit(&space->maps);
	uwf_layout_unref(space->layout);
	free(space);
}

static void file_destroy(void *file)
{
	free(((struct uwf_perf_file *)file)->build_id);
	free(file);
}

void uwf_perf_spaces_deinit(struct uwf_perf_spaces *spaces)
{
	uwf_id_set_clear(&spaces->by_pid, space_destroy);
	uwf_id_set_clear(&spaces->files_by_key, file_destroy);
	free(spaces->files);
	uwf_placer_deinit(&spaces->placer);
	uwf_finder_deinit(&spaces->finder);
}

static struct uwf_perf_space *space_of(struct uwf_perf_spaces *spaces, uint32_t pid)
{
	return uwf_id_set_get(&spaces->by_pid, uwf_id_of_number(pid), sizeof(struct uwf_perf_space),
			      NULL);
}

static uint64_t number_file(struct uwf_perf_spaces *spaces, const struct uwf_perf_event *event)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes identity = {0};
	uwf_bytes_put_string(&identity, event->map.entry.mapping.name);
	uwf_bytes_put_string(&identity, event->map.build_id);
	uwf_bytes_put_u64(&identity, event->map.entry.inode);
	uwf_bytes_put_u64(&identity, event->map.generation);
	struct uwf_id key = uwf_digest(identity.data, identity.size);
	struct uwf_perf_file *file = uwf_id_set_find(&spaces->files_by_key, &key);
	if (!file) {
		file = uwf_alloc(1, sizeof(*file));
		*file = (struct uwf_perf_file){key, spaces->file_count + 1, event->map.entry.inode,
					       event->map.generation,
					       uwf_alloc_string(event->map.build_id)};
		uwf_id_set_add(&spaces->files_by_key, file);
		*UWF_APPEND(spaces->files, spaces->file_count) = file;
	}
	return file->number;
}

/** The range of the run of mappings, around the one at @index, that are of its file. */
static struct uwf_range file_extent(const struct uwf_maps *maps, size_t index)
{
	size_t first = index, last = index;
	while (first && maps->entries[first - 1].inode == maps->entries[index].inode)
		first--;
	while (last + 1 < maps->count &&
	       maps->entries[last + 1].inode == maps->entries[index].inode)
		last++;
	return uwf_range_between(maps->entries[first].mapping.range.start,
				 uwf_range_end(maps->entries[last].mapping.range));
}

/** perf does not record munmap(). When a new mapping overlaps a file, drop all of that file. */
static void drop_unloaded(struct uwf_maps *maps, const struct uwf_maps_entry *added)
{
	struct uwf_range range = added->mapping.range;
	for (uint64_t addr = range.start; addr < uwf_range_end(range);) {
		size_t index = uwf_maps_search(maps, addr);
		if (index == maps->count ||
		    maps->entries[index].mapping.range.start >= uwf_range_end(range))
			return;
		const struct uwf_maps_entry *old = &maps->entries[index];
		addr = uwf_range_end(old->mapping.range);
		if (old->inode && old->inode != added->inode)
			uwf_maps_unmap(maps, file_extent(maps, index));
	}
}

static void add_mapping(struct uwf_perf_spaces *spaces, struct uwf_maps *maps,
			const struct uwf_perf_event *event)
{
	struct uwf_maps_entry entry = event->map.entry;
	const char *name = entry.mapping.name;
	bool is_file =
		(name[0] == '/' && !uwf_finder_is_fileless(name)) || strcmp(name, "[vdso]") == 0;
	entry.inode = is_file ? number_file(spaces, event) : 0;
	if (name[0] != '/' || name[1] == '/')
		entry.mapping.file_off = 0;
	if (strcmp(name, "//anon") == 0)
		entry.mapping.name = "";
	if (is_file && uwf_range_is_valid(entry.mapping.range))
		drop_unloaded(maps, &entry);
	uwf_maps_map(maps, &entry);
}

void uwf_perf_spaces_apply(struct uwf_perf_spaces *spaces, const struct uwf_perf_event *event)
{
	struct uwf_perf_space *space = space_of(spaces, event->pid);
	uwf_layout_unref(UWF_TAKE(space->layout));
	if (event->kind == UWF_PERF_MAP) {
		add_mapping(spaces, &space->maps, event);
	} else if (event->kind == UWF_PERF_FORK) {
		const struct uwf_perf_space *parent = space_of(spaces, event->parent_pid);
		uwf_maps_copy(&space->maps, &parent->maps);
		space->initial_sp = parent->initial_sp;
	} else {
		uwf_maps_deinit(&space->maps);
		space->initial_sp = 0;
	}
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	struct uwf_perf_spaces *spaces = context;
	if (!entry->inode)
		return -1;
	const struct uwf_perf_file *file = spaces->files[entry->inode - 1];
	const char *path = entry->mapping.name, *release = spaces->header->release;
	struct utsname host;
	spaces->finder.same_kernel =
		release && uname(&host) == 0 && strcmp(host.release, release) == 0;
	struct uwf_wanted_file wanted = {
		.path = path,
		.build_id = *file->build_id ? file->build_id
					    : uwf_perf_header_build_id(spaces->header, path),
		.inode = file->inode,
		.generation = file->generation,
	};
	return uwf_finder_open(&spaces->finder, &wanted);
}

/** Describes the process from its mappings alone. Valid as long as @spaces is. */
static struct uwf_process process_of(struct uwf_perf_spaces *spaces,
				     const struct uwf_perf_space *space)
{
	return (struct uwf_process){.context = spaces,
				    .read = uwf_process_read_nothing,
				    .open_file = open_file,
				    .numbers_files = true,
				    .stack_limit = UWF_DEFAULT_STACK_LIMIT,
				    .initial_sp = space->initial_sp};
}

struct uwf_error *uwf_perf_spaces_get(struct uwf_perf_spaces *spaces, uint32_t pid,
				      struct uwf_perf_space **space_out)
{
	struct uwf_perf_space *space = space_of(spaces, pid);
	if (!space->layout) {
		struct uwf_process process = process_of(spaces, space);
		// mremap() leaves no record either, and perf may have lost some.
		space->maps.partial = true;
		UWF_TRY(uwf_placer_build(&spaces->placer, &process, &space->maps, &space->layout));
	}
	*space_out = space;
	return NULL;
}
