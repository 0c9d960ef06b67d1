#include "capture/core/files.h"

#include "base/file.h"
#include "capture/maps_edit.h"
#include "corpus/elf/elf.h"

#include <string.h>
#include <unistd.h>

// How many mappings may lie between a file's first and any other of its own.
enum { SEGMENTS_MAX = 64 };

/** The first page of an ELF file, and what it tells. */
struct head {
	const struct uwf_mapping *mapping;
	struct uwf_module *page;
	bool in_core;
	struct uwf_elf_facts facts;
};

static struct head head_init(const struct uwf_core *core, size_t index)
{
	struct head head = {.page = uwf_module_create(UWF_PAGE_SIZE)};
	const char *name = core->maps.entries[index].mapping.name;
	for (size_t back = 0; back <= uwf_min(index, SEGMENTS_MAX) && !head.mapping; back++) {
		const struct uwf_mapping *mapping = &core->maps.entries[index - back].mapping;
		if (mapping->file_off || strcmp(mapping->name, name) != 0)
			continue;
		// All of a small file's segments may start in its first page. Use the lowest.
		const struct uwf_mapping *below =
			back < index ? &core->maps.entries[index - back - 1].mapping : NULL;
		if (!below || below->file_off || strcmp(below->name, name) != 0)
			head.mapping = mapping;
	}
	head.in_core =
		head.mapping && uwf_core_read(core, head.mapping->range.start, head.page->image,
					      UWF_PAGE_SIZE) == UWF_PAGE_SIZE;
	uwf_elf_facts_init(&head.facts, head.page);
	return head;
}

static void head_deinit(struct head *head)
{
	uwf_elf_facts_deinit(&head->facts);
	uwf_module_unref(head->page);
}

int uwf_core_open_file(const struct uwf_core *core, struct uwf_finder *finder, uint64_t addr)
{
	const struct uwf_maps_entry *entry = uwf_maps_find(&core->maps, addr);
	if (!entry || !entry->inode || uwf_finder_is_fileless(entry->mapping.name))
		return -1;
	UWF_AUTO(head_deinit)
	struct head head = head_init(core, (size_t)(entry - core->maps.entries));
	struct uwf_wanted_file wanted = {.path = entry->mapping.name,
					 .build_id = head.facts.build_id};
	if (head.in_core)
		wanted.head = uwf_reader_over(head.page->image, UWF_PAGE_SIZE);
	return uwf_finder_open(finder, &wanted);
}

static uint32_t access_of(const struct uwf_mapping *mapping, const struct head *head)
{
	uint64_t addr = mapping->range.start - head->mapping->range.start + head->facts.span.start;
	uint32_t flags = UWF_MAP_READ;
	UWF_EACH(segment, head->facts.segments, head->facts.segment_count)
		if (uwf_range_has(uwf_range_pages(segment->range), addr))
			flags = UWF_MAP_READ | (segment->writable ? UWF_MAP_WRITE : 0u) |
				(segment->executable ? UWF_MAP_EXEC : 0u);
	return flags;
}

/** A core without any file's first page was dumped with that bit of coredump_filter off. */
static bool keeps_first_pages(const struct uwf_core *core)
{
	UWF_EACH(entry, core->maps.entries, core->maps.count) {
		uint8_t magic[SELFMAG];
		if (entry->inode && !entry->mapping.file_off &&
		    entry->mapping.flags == UWF_MAP_READ &&
		    uwf_core_read(core, entry->mapping.range.start, magic, SELFMAG) == SELFMAG &&
		    memcmp(magic, ELFMAG, SELFMAG) == 0)
			return true;
	}
	return false;
}

static void read_head_from_file(struct head *head, const struct uwf_core *core,
				struct uwf_finder *finder)
{
	UWF_AUTO(uwf_fd_close)
	int fd = uwf_core_open_file(core, finder, head->mapping->range.start);
	if (fd < 0 || pread(fd, head->page->image, UWF_PAGE_SIZE, 0) <= 0)
		return;
	uwf_elf_facts_deinit(&head->facts);
	uwf_elf_facts_init(&head->facts, head->page);
}

void uwf_core_infer_access(struct uwf_core *core, struct uwf_finder *finder)
{
	bool needs_files = !keeps_first_pages(core);
	for (size_t i = 0; i < core->maps.count; i++) {
		struct uwf_mapping *mapping = &core->maps.entries[i].mapping;
		if (mapping->flags != UWF_CORE_UNKNOWN_ACCESS)
			continue;
		UWF_AUTO(head_deinit) struct head head = head_init(core, i);
		if (head.mapping && !head.in_core && needs_files)
			read_head_from_file(&head, core, finder);
		mapping->flags = head.mapping ? access_of(mapping, &head) : UWF_MAP_READ;
	}
}
