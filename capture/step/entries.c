#include "capture/step/entries.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/live/snapshot.h"
#include "corpus/digest.h"
#include "corpus/elf/demangle.h"
#include "corpus/elf/elf.h"

#include <stdlib.h>
#include <string.h>

struct searched_file {
	struct uwf_id key;
	/** Offsets in the file. `loader_off` is 0 where there is none. */
	uint64_t loader_off, *entry_offs;
	size_t entry_count;
};

static void searched_file_destroy(void *file)
{
	free(((struct searched_file *)file)->entry_offs);
	free(file);
}

void uwf_entry_finder_deinit(struct uwf_entry_finder *finder)
{
	uwf_id_set_clear(&finder->files, searched_file_destroy);
}

/** 0 if the file does not hold @addr. */
static uint64_t file_offset(Elf *elf, uint64_t addr)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && addr - segment.p_vaddr < segment.p_filesz)
			return addr - segment.p_vaddr + segment.p_offset;
	return 0;
}

/** Returns whether the function is an indirect one, whose symbol is only its resolver. */
static bool search_table(const char *function, Elf *elf, Elf_Scn *table, size_t names,
			 struct searched_file *file)
{
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Sym symbol;
	bool indirect = false;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		const char *name = elf_strptr(elf, names, symbol.st_name);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !name)
			continue;
		if (strcmp(name, UWF_LOADER_HOOK) == 0)
			file->loader_off = file_offset(elf, symbol.st_value);
		if (!uwf_symbol_is_named(name, function))
			continue;
		indirect |= type == STT_GNU_IFUNC;
		*UWF_APPEND(file->entry_offs, file->entry_count) =
			file_offset(elf, symbol.st_value);
	}
	return indirect;
}

static void search_file(struct uwf_entry_finder *finder, const struct uwf_process *process,
			const struct uwf_maps_entry *code, struct searched_file *file)
{
	struct uwf_range range = code->mapping.range;
	UWF_AUTO(uwf_fd_close)
	int fd = code->inode ? process->open_file(process->context, code) : -1;
	UWF_AUTO(uwf_freep) uint8_t *vdso = code->inode ? NULL : uwf_alloc(range.size, 1);
	elf_version(EV_CURRENT);
	UWF_AUTO(uwf_elf_closep)
	Elf *elf = vdso ? elf_memory((char *)vdso,
				     process->read(process->context, range.start, vdso, range.size))
			: elf_begin(fd, ELF_C_READ, NULL);
	if (gelf_getclass(elf) != ELFCLASS64)
		return;
	GElf_Shdr header;
	const char *name;
	bool indirect = false;
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);)
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			indirect |=
				search_table(finder->function, elf, section, header.sh_link, file);
	if (indirect)
		file->entry_count = 0;
	finder->found_indirect |= indirect;
}

static const struct searched_file *learn_file(struct uwf_entry_finder *finder,
					      const struct uwf_process *process,
					      const struct uwf_maps_entry *code)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes identity = {0};
	uwf_bytes_put_u64(&identity, code->device);
	uwf_bytes_put_u64(&identity, code->inode);
	uwf_bytes_put_string(&identity, code->mapping.name);
	struct uwf_id key = uwf_digest(identity.data, identity.size);
	bool is_new;
	struct searched_file *file = uwf_id_set_get(&finder->files, key, sizeof(*file), &is_new);
	if (is_new)
		search_file(finder, process, code, file);
	return file;
}

/** 0 if @mapping does not hold that part of its file. */
static uint64_t mapped_at(const struct uwf_mapping *mapping, uint64_t off)
{
	uint64_t inside = off - mapping->file_off;
	return off && inside < mapping->range.size ? mapping->range.start + inside : 0;
}

static void add_entry(struct uwf_entry_finder *finder, struct uwf_entries *entries, uint64_t addr)
{
	for (size_t i = 0; i < entries->count; i++)
		if (entries->addrs[i] == addr)
			return;
	if (entries->count < UWF_COUNT(entries->addrs))
		entries->addrs[entries->count++] = addr;
	else
		finder->found_too_many = true;
	finder->found = true;
}

struct uwf_entries uwf_entries_find(struct uwf_entry_finder *finder, pid_t tid)
{
	struct uwf_entries entries = {0};
	struct uwf_process process = uwf_live_process(tid);
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	uwf_maps_add_thread(&maps, tid);
	UWF_EACH(entry, maps.entries, maps.count) {
		const struct uwf_mapping *mapping = &entry->mapping;
		if (!(mapping->flags & UWF_MAP_EXEC) ||
		    (!entry->inode && strcmp(mapping->name, "[vdso]") != 0))
			continue;
		const struct searched_file *file = learn_file(finder, &process, entry);
		if (!entries.loader_addr)
			entries.loader_addr = mapped_at(mapping, file->loader_off);
		for (size_t j = 0; j < file->entry_count; j++)
			if (mapped_at(mapping, file->entry_offs[j]))
				add_entry(finder, &entries,
					  mapped_at(mapping, file->entry_offs[j]));
	}
	return entries;
}

struct uwf_error *uwf_entry_finder_explain(const struct uwf_entry_finder *finder)
{
	if (finder->found_indirect)
		return uwf_error_hint(
			uwf_error_create(
				"'%s' is an indirect function, whose code the loader picks",
				finder->function),
			"Step a function that calls it.");
	return uwf_error_hint(
		uwf_error_create("there is no function '%s' in the program or its libraries",
				 finder->function),
		"Check the name with 'nm': it may be inlined, renamed or stripped. With -p, --wait "
		"waits for a library that has it.");
}
