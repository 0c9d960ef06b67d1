#include "capture/minidump/space.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/maps_edit.h"
#include "corpus/elf/elf.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define VDSO "[vdso]"

static bool is_vdso(const char *name)
{
	return uwf_text_starts(name, VDSO) || uwf_text_starts(name, "linux-vdso.so") ||
	       uwf_text_starts(name, "linux-gate.so");
}

static bool has_build(const char *root, const char *path, const char *build_id)
{
	UWF_FORMAT(whole, "%s%s", root, path);
	// Opening a device can have effects, and the path comes from the input.
	struct stat status;
	if (stat(whole, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	UWF_AUTO(uwf_fd_close) int fd = open(whole, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	UWF_AUTO(uwf_freep) char *found = uwf_elf_read_build_id(fd);
	return strcmp(found, build_id) == 0;
}

/** A soname is looked for beside the program, and where loaders look. The caller frees the path. */
static char *find_path(const struct uwf_minidump *dump, const struct uwf_minidump_module *module,
		       const char *sysroot)
{
	if (is_vdso(module->name))
		return uwf_alloc_string(VDSO);
	if (strchr(module->name, '/') || !*module->build_id)
		return uwf_alloc_string(module->name);
	const struct uwf_minidump_module *program =
		UWF_FIND(item, dump->modules, dump->module_count, *item->name == '/');
	const char *name = program ? program->name : "/";
	UWF_FORMAT(beside, "%.*s", (int)(strrchr(name, '/') - name), name);
	UWF_FORMAT(multiarch, "/usr/lib/%s-linux-gnu", dump->arch->name);
	const char *const folders[] = {beside,	     multiarch,	      multiarch + strlen("/usr"),
				       "/usr/lib64", "/lib64",	      "/usr/lib",
				       "/lib",	     "/usr/local/lib"};
	UWF_EACH(folder, folders, UWF_COUNT(folders)) {
		UWF_FORMAT(path, "%s/%s", *folder, module->name);
		if ((sysroot && has_build(sysroot, path, module->build_id)) ||
		    has_build("", path, module->build_id))
			return UWF_TAKE(path);
	}
	return uwf_alloc_string(module->name);
}

static bool has_header(const struct uwf_minidump *dump, const struct uwf_minidump_module *module)
{
	return uwf_memory_find(&dump->memory, module->range.start);
}

static int open_module(const struct uwf_minidump *dump, struct uwf_finder *finder, const char *path,
		       const struct uwf_minidump_module *module)
{
	if (uwf_finder_is_fileless(path) || (module && is_vdso(path) && has_header(dump, module)))
		return -1;
	struct uwf_wanted_file wanted = {.path = path, .build_id = module ? module->build_id : ""};
	return uwf_finder_open(finder, &wanted);
}

static void map_segments(const struct uwf_elf_facts *facts, uint64_t addr,
			 struct uwf_maps_entry entry, struct uwf_maps *maps)
{
	UWF_EACH(segment, facts->segments, facts->segment_count) {
		entry.mapping.range = (struct uwf_range){
			addr + (segment->range.start - facts->span.start), segment->range.size};
		entry.mapping.file_off = uwf_page_floor(segment->file_off);
		entry.mapping.flags = UWF_MAP_READ | (segment->writable ? UWF_MAP_WRITE : 0u) |
				      (segment->executable ? UWF_MAP_EXEC : 0u);
		uwf_maps_map(maps, &entry);
	}
}

static void map_module(const struct uwf_minidump *dump, struct uwf_finder *finder, size_t index,
		       struct uwf_maps *maps)
{
	const struct uwf_minidump_module *module = &dump->modules[index];
	UWF_AUTO(uwf_freep) char *path = find_path(dump, module, finder->capture->sysroot);
	UWF_AUTO(uwf_fd_close) int fd = open_module(dump, finder, path, module);
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *head = uwf_module_create(UWF_PAGE_SIZE);
	if (fd < 0 || pread(fd, head->image, UWF_PAGE_SIZE, 0) <= 0)
		uwf_minidump_read(dump, module->range.start, head->image, UWF_PAGE_SIZE);
	UWF_AUTO(uwf_elf_facts_deinit) struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, head);
	// Without program headers, any of it may be code.
	struct uwf_maps_entry entry = {
		{.range = module->range, .flags = UWF_MAP_READ | UWF_MAP_EXEC, .name = path},
		.inode = index + 1};
	if (facts.segment_count && !is_vdso(path))
		map_segments(&facts, module->range.start, entry, maps);
	else
		uwf_maps_map(maps, &entry);
}

static void infer_maps(const struct uwf_minidump *dump, struct uwf_finder *finder,
		       struct uwf_maps *maps)
{
	maps->partial = true;
	struct uwf_maps_entry stack = {{.flags = UWF_MAP_READ | UWF_MAP_WRITE, .name = ""}, 0, 0};
	for (size_t i = 0; i < dump->module_count; i++)
		map_module(dump, finder, i, maps);
	UWF_EACH(thread, dump->threads, dump->thread_count) {
		stack.mapping.range = thread->stack;
		// An alternate stack may be in a module's data.
		if (!uwf_maps_find(maps, thread->stack.start))
			uwf_maps_map(maps, &stack);
	}
}

void uwf_minidump_find_maps(const struct uwf_minidump *dump, struct uwf_finder *finder,
			    struct uwf_maps *maps)
{
	UWF_AUTO(uwf_freep) char *text = uwf_reader_text(dump->maps);
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps listed = {0};
	uwf_maps_add_text(&listed, text);
	UWF_SORT(listed.entries, listed.count, uwf_range_compare);
	maps->partial = !uwf_text_ends(text, "\n");
	UWF_EACH(entry, listed.entries, listed.count) {
		// Few dumps hold the vdso. As a file, it is looked for by its build-id.
		entry->inode |= strcmp(entry->mapping.name, VDSO) == 0;
		uwf_maps_map(maps, entry);
	}
	if (!maps->count)
		infer_maps(dump, finder, maps);
}

const struct uwf_minidump_module *uwf_minidump_module_of(const struct uwf_minidump *dump,
							 const struct uwf_maps *maps,
							 const struct uwf_maps_entry *entry)
{
	size_t count = UWF_LOWER_BOUND(i, dump->module_count,
				       dump->modules[i].range.start <= entry->mapping.range.start);
	// The vdso may lie in a hole of the module before it.
	for (size_t i = count; i && i + 2 > count; i--) {
		const struct uwf_minidump_module *module = &dump->modules[i - 1];
		const struct uwf_maps_entry *first = uwf_maps_find(maps, module->range.start);
		if (first && first->inode == entry->inode &&
		    strcmp(first->mapping.name, entry->mapping.name) == 0)
			return module;
	}
	return NULL;
}

int uwf_minidump_open_file(const struct uwf_minidump *dump, struct uwf_finder *finder,
			   const struct uwf_maps *maps, const struct uwf_maps_entry *entry)
{
	return open_module(dump, finder, entry->mapping.name,
			   uwf_minidump_module_of(dump, maps, entry));
}
