#include "capture/step/definitions.h"

#include "base/file.h"
#include "corpus/elf/demangle.h"
#include "corpus/elf/elf.h"

#include <stdlib.h>
#include <string.h>

/** 0 if the file does not hold @addr. */
static uint64_t file_offset(Elf *elf, uint64_t addr)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && addr - segment.p_vaddr < segment.p_filesz)
			return addr - segment.p_vaddr + segment.p_offset;
	return 0;
}

static void note_code_segment(struct uwf_definitions *definitions, Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		definitions->code_addr = segment.p_vaddr;
		definitions->code_off = segment.p_offset;
		return;
	}
}

static void search_symbols(struct uwf_definitions *definitions, const char *function, Elf *elf,
			   Elf_Scn *table, size_t names)
{
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Sym symbol;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		const char *name = elf_strptr(elf, names, symbol.st_name);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !name)
			continue;
		if (strcmp(name, UWF_LOADER_HOOK) == 0)
			definitions->loader_off = file_offset(elf, symbol.st_value);
		definitions->has_go_runtime |= strcmp(name, "runtime.newstack") == 0;
		if (uwf_symbol_is_named(name, function))
			*UWF_APPEND(definitions->items, definitions->count) =
				(struct uwf_definition){symbol.st_value,
							file_offset(elf, symbol.st_value),
							type == STT_GNU_IFUNC};
	}
}

static bool calls_resolver(const struct uwf_definitions *definitions, const GElf_Rela *relocation)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	return (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) &&
	       UWF_FIND(item, definitions->items, definitions->count,
			item->is_resolver && item->addr == (uint64_t)relocation->r_addend);
}

static void add_slot(struct uwf_definitions *definitions, Elf *elf, uint64_t addr)
{
	uint64_t off = file_offset(elf, addr);
	const Elf_Data *word =
		off ? elf_getdata_rawchunk(elf, (int64_t)off, UWF_WORD_SIZE, ELF_T_BYTE) : NULL;
	if (word)
		*UWF_APPEND(definitions->slots, definitions->slot_count) =
			(struct uwf_slot){addr, uwf_le_load(word->d_buf, UWF_WORD_SIZE)};
}

static void search_relocations(struct uwf_definitions *definitions, const char *function, Elf *elf,
			       Elf_Scn *table, size_t symbol_table)
{
	Elf_Scn *section = elf_getscn(elf, symbol_table);
	Elf_Data *data = elf_getdata(table, NULL), *symbols = elf_getdata(section, NULL);
	GElf_Shdr header = {0};
	gelf_getshdr(section, &header);
	GElf_Rela relocation;
	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
		GElf_Sym symbol;
		int index = (int)GELF_R_SYM(relocation.r_info);
		const char *name =
			index && !relocation.r_addend && gelf_getsym(symbols, index, &symbol)
				? elf_strptr(elf, header.sh_link, symbol.st_name)
				: NULL;
		if (name ? strcmp(name, function) == 0 : calls_resolver(definitions, &relocation))
			add_slot(definitions, elf, relocation.r_offset);
	}
}

void uwf_definitions_init(struct uwf_definitions *definitions, const char *function,
			  const struct uwf_process *process, const struct uwf_maps_entry *code)
{
	*definitions = (struct uwf_definitions){0};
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
	note_code_segment(definitions, elf);
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);)
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			search_symbols(definitions, function, elf, section, header.sh_link);
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);)
		if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
			search_relocations(definitions, function, elf, section, header.sh_link);
}

void uwf_definitions_deinit(struct uwf_definitions *definitions)
{
	free(definitions->items);
	free(definitions->slots);
}
