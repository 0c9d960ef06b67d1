#include "replay/in_place/source/libraries.h"

#include "base/file.h"
#include "base/text.h"
#include "corpus/elf/elf.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { MAPS_MAX = 4096, SEGMENTS_MAX = 16, SEGMENT_ENTRIES_MAX = 4096, DATA_MAX_SIZE = 64 << 10 };

/** The start of glibc's `struct dlfo_mappings_segment`, which its entries follow. */
struct lookup_segment {
	uint64_t previous_addr, to_free_addr, count, capacity;
};

/** An entry starts with the library's range and its link map. Later versions have made it longer.
 */
enum { ENTRY_MAP_INDEX = 2, ENTRY_WORDS_MAX = 8 };

/** What a module's dynamic section says. */
struct needs {
	char *soname;
	struct uwf_strings needed;
	bool stays;
};

struct search {
	const struct uwf_layout *layout;
	const struct uwf_process *process;
	/** One for each placement. Made when first needed. */
	struct needs *needs;
};

static void search_deinit(struct search *search)
{
	UWF_EACH(needs, search->needs, search->needs ? search->layout->placement_count : 0) {
		free(needs->soname);
		uwf_strings_deinit(&needs->needed);
	}
	free(search->needs);
}

static bool get(const struct search *search, uint64_t addr, void *buf, size_t size)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(search->layout, addr);
	return mapping && mapping->flags & UWF_MAP_READ &&
	       search->process->read(search->process->context, addr, buf, size) == size;
}

/** The first section of @type, or NULL. */
static Elf_Data *find_section(Elf *elf, uint32_t type, GElf_Shdr *header_out)
{
	const char *name;
	for (Elf_Scn *section = NULL;
	     elf && uwf_elf_next_section(elf, &section, header_out, &name);)
		if (header_out->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

static void read_needs(const struct uwf_module *module, struct needs *needs)
{
	UWF_AUTO(uwf_elf_closep) Elf *elf = uwf_elf_open(module);
	GElf_Shdr header;
	Elf_Data *data = find_section(elf, SHT_DYNAMIC, &header);
	needs->stays = !data;
	GElf_Dyn entry;
	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		bool has_name = entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME;
		const char *name =
			has_name ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
		if (name && entry.d_tag == DT_NEEDED)
			uwf_strings_add_copy(&needs->needed, uwf_path_name(name));
		else if (name && !needs->soname)
			needs->soname = uwf_alloc_string(name);
		needs->stays |= entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_NODELETE;
	}
}

static bool can_go(struct search *search, const struct uwf_placement *placement)
{
	const struct uwf_layout *layout = search->layout;
	if (!search->needs) {
		search->needs = uwf_alloc(layout->placement_count, sizeof(*search->needs));
		for (size_t i = 0; i < layout->placement_count; i++)
			read_needs(layout->placements[i].module, &search->needs[i]);
	}
	const struct needs *own = &search->needs[placement - layout->placements];
	const char *name = own->soname ? own->soname : uwf_path_name(placement->path);
	// libc opens libgcc for itself, and never closes it.
	return !own->stays && !uwf_text_starts(name, "libgcc_s.") &&
	       !UWF_FIND(other, search->needs, layout->placement_count,
			 uwf_strings_have(&other->needed, name));
}

/** It starts with the list of loaded modules and their count. 0 if @loader does not have it. */
static uint64_t find_rtld_global(const struct uwf_placement *loader)
{
	UWF_AUTO(uwf_elf_closep) Elf *elf = uwf_elf_open(loader->module);
	GElf_Shdr header;
	Elf_Data *data = find_section(elf, SHT_DYNSYM, &header);
	GElf_Sym symbol;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name && strcmp(name, "_rtld_global") == 0)
			return loader->bias + symbol.st_value;
	}
	return 0;
}

/** What was preloaded comes before the loader in its list. Returns the list's length. */
static uint32_t list_libraries(struct search *search, uint64_t map_addr,
			       const struct uwf_placement *linker, uint64_t handler_addr,
			       struct uwf_loader *loader)
{
	uint32_t count = 0;
	bool is_late = false;
	for (struct link_map map; count < MAPS_MAX && get(search, map_addr, &map, sizeof(map));
	     map_addr = (uint64_t)map.l_next, count++) {
		const struct uwf_placement *placement =
			uwf_layout_find_placement(search->layout, (uint64_t)map.l_ld);
		if (is_late && placement && !uwf_range_has(placement->range, handler_addr) &&
		    loader->library_count < UWF_UNLOADABLE_MAX && can_go(search, placement))
			loader->libraries[loader->library_count++] =
				(struct uwf_unloadable){placement->range.start, map_addr, {0}};
		is_late |= placement == linker;
	}
	return count;
}

static void note_entry(struct uwf_loader *loader, const uint64_t *words, uint64_t addr)
{
	UWF_EACH(library, loader->libraries, loader->library_count) {
		uint64_t *slot = UWF_FIND(item, library->lookup_addrs, UWF_LOOKUP_TABLE_COUNT,
					  !*item || *item == addr);
		if (slot && words[0] == library->start_addr &&
		    words[ENTRY_MAP_INDEX] == library->map_addr)
			*slot = addr;
	}
}

static void search_segments(const struct search *search, uint64_t addr, struct uwf_loader *loader)
{
	struct lookup_segment segment;
	for (size_t i = 0; i < SEGMENTS_MAX && get(search, addr, &segment, sizeof(segment)) &&
			   segment.count <= segment.capacity && segment.capacity &&
			   segment.capacity <= SEGMENT_ENTRIES_MAX;
	     i++, addr = segment.previous_addr) {
		uint64_t start = addr + sizeof(segment);
		size_t size = segment.count * ENTRY_WORDS_MAX * UWF_WORD_SIZE;
		UWF_AUTO(uwf_freep) uint64_t *words = uwf_alloc(size + 1, 1);
		size = search->process->read(search->process->context, start, (uint8_t *)words,
					     size);
		for (size_t at = 0; at + ENTRY_MAP_INDEX < size / UWF_WORD_SIZE; at++)
			note_entry(loader, words + at, start + at * UWF_WORD_SIZE);
	}
}

/** The tables have no symbol, but the loader's data points to them, and an entry is unmistakable.
 */
static void find_lookups(const struct search *search, const struct uwf_placement *linker,
			 uint64_t data_addr, struct uwf_loader *loader)
{
	uint64_t start = uwf_page_floor(data_addr);
	size_t size = uwf_min(uwf_range_end(linker->range) - start, DATA_MAX_SIZE);
	UWF_AUTO(uwf_freep) uint64_t *words = uwf_alloc(size + 1, 1);
	if (get(search, start, words, size))
		UWF_EACH(word, words, size / UWF_WORD_SIZE)
			search_segments(search, *word, loader);
}

void uwf_libraries_find_unloadable(const struct uwf_layout *layout,
				   const struct uwf_process *process, uint64_t handler_addr,
				   struct uwf_loader *loader_out)
{
	UWF_AUTO(search_deinit) struct search search = {layout, process, NULL};
	const struct uwf_placement *linker =
		UWF_FIND(item, layout->placements, layout->placement_count,
			 uwf_text_starts(uwf_path_name(item->path), "ld-"));
	uint64_t global_addr = linker ? find_rtld_global(linker) : 0, start[2];
	*loader_out = (struct uwf_loader){.count_addr = global_addr + UWF_WORD_SIZE};
	// The two disagree while a library is being loaded or unloaded.
	if (!global_addr || !uwf_range_has(linker->range, global_addr) ||
	    !get(&search, global_addr, start, sizeof(start)) ||
	    list_libraries(&search, start[0], linker, handler_addr, loader_out) !=
		    (uint32_t)start[1])
		loader_out->library_count = 0;
	else if (loader_out->library_count)
		find_lookups(&search, linker, global_addr, loader_out);
}
