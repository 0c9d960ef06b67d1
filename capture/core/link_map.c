#include "capture/core/link_map.h"

#include "capture/maps_edit.h"
#include "corpus/elf/elf.h"
#include "process/emulator.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MODULES_MAX = 4096, DYNAMIC_ENTRIES_MAX = 1024, DYNAMIC_ENTRY_SIZE = 16 };
// Offsets in `struct r_debug` and `struct link_map`.
enum { DEBUG_MAP = 8, MAP_BIAS = 0, MAP_NAME = 8, MAP_DYNAMIC = 16, MAP_NEXT = 24 };

struct file {
	char *path;
	struct uwf_module *module;
	/** It has no segments if it was not found. */
	struct uwf_elf_facts facts;
};

static uint64_t word_at(const struct uwf_core *core, uint64_t addr)
{
	uint8_t word[UWF_WORD_SIZE] = {0};
	uwf_core_read(core, addr, word, sizeof(word));
	return uwf_le_load(word, sizeof(word));
}

/** The loader's own name is in the code of @program, which is not dumped. @program may be NULL. */
static void read_name(const struct uwf_core *core, const struct file *program, uint64_t addr,
		      char name[PATH_MAX])
{
	// The program's name lies among the environment.
	struct uwf_core whole = *core;
	whole.withheld = (struct uwf_range){0};
	const struct uwf_maps_entry *entry = uwf_maps_find(&core->maps, addr);
	if (uwf_core_read(&whole, addr, (uint8_t *)name, PATH_MAX - 1) || !program || !entry ||
	    strcmp(entry->mapping.name, program->path) != 0)
		return;
	uint64_t off = entry->mapping.file_off + (addr - entry->mapping.range.start);
	if (off < program->module->size)
		memcpy(name, program->module->image + off,
		       uwf_min(program->module->size - off, PATH_MAX - 1));
}

static struct file file_init(struct uwf_core *core, struct uwf_finder *finder,
			     const struct file *program, uint64_t name_addr)
{
	char name[PATH_MAX] = "";
	read_name(core, program, name_addr, name);
	UWF_AUTO(uwf_freep)
	char *prefix = finder->capture->sysroot ? NULL : uwf_emulator_prefix(core->arch);
	struct file file = {.path = uwf_emulator_resolve(prefix, name)};
	UWF_AUTO(uwf_fd_close)
	int fd = *name ? uwf_finder_open(finder,
					 &(struct uwf_wanted_file){file.path, .build_id = ""})
		       : -1;
	if (fd >= 0)
		uwf_error_destroy(uwf_module_read(fd, &file.module));
	if (file.module)
		uwf_elf_facts_init(&file.facts, file.module);
	return file;
}

static void file_deinit(struct file *file)
{
	uwf_elf_facts_deinit(&file->facts);
	uwf_module_unref(file->module);
	free(file->path);
}

static void name_segment(struct uwf_core *core, const struct file *file,
			 const struct uwf_segment *segment, uint64_t bias)
{
	struct uwf_range range = {segment->range.start + bias, segment->file_size};
	if (!uwf_range_is_valid(range))
		return;
	range = uwf_range_pages(range);
	for (uint64_t addr = range.start; addr < uwf_range_end(range);) {
		const struct uwf_maps_entry *listed = uwf_maps_find(&core->maps, addr);
		if (!listed)
			return;
		struct uwf_maps_entry entry = {.mapping = listed->mapping, .inode = 1};
		entry.mapping.range = uwf_range_between(
			addr, uwf_min(uwf_range_end(range), uwf_range_end(listed->mapping.range)));
		entry.mapping.file_off = uwf_page_floor(segment->file_off) + (addr - range.start);
		entry.mapping.name = file->path;
		uwf_maps_map(&core->maps, &entry);
		addr += entry.mapping.range.size;
	}
}

static void name_file(struct uwf_core *core, const struct file *file, uint64_t bias)
{
	UWF_EACH(segment, file->facts.segments, file->facts.segment_count)
		name_segment(core, file, segment, bias);
}

static uint64_t first_link(const struct uwf_core *core, uint64_t dynamic_addr)
{
	for (size_t i = 0; i < DYNAMIC_ENTRIES_MAX && word_at(core, dynamic_addr);
	     i++, dynamic_addr += DYNAMIC_ENTRY_SIZE)
		if (word_at(core, dynamic_addr) == DT_DEBUG)
			return word_at(core,
				       word_at(core, dynamic_addr + UWF_WORD_SIZE) + DEBUG_MAP);
	return 0;
}

/** Code of an unknown file may have had unwind tables, so mark it as missing. */
static void mark_unexplained(struct uwf_core *core)
{
	UWF_EACH(entry, core->maps.entries, core->maps.count) {
		struct uwf_mapping *mapping = &entry->mapping;
		if (mapping->flags & UWF_MAP_EXEC && !*mapping->name)
			mapping->flags |= UWF_MAP_LOST;
	}
}

static bool name_all(struct uwf_core *core, struct uwf_finder *finder)
{
	UWF_AUTO(file_deinit)
	struct file program = file_init(core, finder, NULL, core->program_name_addr);
	uint64_t bias = core->program_phdr_addr - program.facts.phdr_addr, link = 0;
	bool is_whole = program.facts.segment_count;
	name_file(core, &program, bias);
	if (program.facts.dynamic.size)
		link = first_link(core, program.facts.dynamic.start + bias);
	for (size_t i = 0; i < MODULES_MAX && link && (link = word_at(core, link + MAP_NEXT));
	     i++) {
		uint64_t dynamic_addr = word_at(core, link + MAP_DYNAMIC);
		const struct uwf_maps_entry *known = uwf_maps_find(&core->maps, dynamic_addr);
		if (known && *known->mapping.name)
			continue;
		uint64_t name_addr = word_at(core, link + MAP_NAME);
		UWF_AUTO(file_deinit)
		struct file library = file_init(core, finder, &program, name_addr);
		uint64_t library_bias = word_at(core, link + MAP_BIAS);
		bool fits = library.facts.dynamic.start + library_bias == dynamic_addr;
		if (fits)
			name_file(core, &library, library_bias);
		is_whole &= fits;
	}
	return is_whole;
}

void uwf_core_name_from_link_map(struct uwf_core *core, struct uwf_finder *finder)
{
	if (!core->lists_files && core->program_name_addr && !name_all(core, finder))
		mark_unexplained(core);
}
