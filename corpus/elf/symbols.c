#include "corpus/elf/symbols.h"

#include "base/text.h"
#include "corpus/elf/elf.h"

#include <stdlib.h>
#include <string.h>

static void add_functions(struct uwf_symbols *symbols, Elf *elf, Elf_Scn *table, size_t names)
{
	Elf_Data *data = elf_getdata(table, NULL);
	GElf_Sym symbol;
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		const char *name = elf_strptr(elf, names, symbol.st_name);
		if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF &&
		    name && *name)
			*UWF_APPEND(symbols->items, symbols->count) =
				(struct uwf_symbol){{symbol.st_value, uwf_max(symbol.st_size, 1)},
						    uwf_alloc_string(name)};
	}
}

/** Among aliases, the name that people know comes last: `raise` after `gsignal` and `__raise`. */
static int compare_symbols(const void *left, const void *right)
{
	const struct uwf_symbol *first = left, *second = right;
	int order = uwf_range_compare(first, second);
	if (!order)
		order = uwf_order(strspn(second->name, "_"), strspn(first->name, "_"));
	if (!order)
		order = uwf_order(strlen(second->name), strlen(first->name));
	return order ? order : strcmp(second->name, first->name);
}

static void index_sections(struct uwf_module *module, Elf *elf)
{
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);) {
		struct uwf_range range = {header.sh_addr, header.sh_size};
		if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    !module->kept_symbols.count)
			add_functions(&module->symbols, elf, section, header.sh_link);
		else if (uwf_text_starts(name, ".plt") && uwf_range_is_valid(range))
			*UWF_APPEND(module->plts, module->plt_count) = range;
	}
}

void uwf_module_index(struct uwf_module *module)
{
	if (module->indexed)
		return;
	module->indexed = true;
	struct uwf_symbols *symbols = &module->symbols;
	UWF_EACH(kept, module->kept_symbols.items, module->kept_symbols.count)
		*UWF_APPEND(symbols->items, symbols->count) =
			(struct uwf_symbol){kept->range, uwf_alloc_string(kept->name)};
	UWF_AUTO(uwf_elf_closep) Elf *elf = uwf_elf_open(module);
	if (elf)
		index_sections(module, elf);
	UWF_SORT(symbols->items, symbols->count, compare_symbols);
}

const struct uwf_symbol *uwf_module_find_symbol(struct uwf_module *module, uint64_t addr)
{
	// How many symbols back to look for a function that has other entry points inside it.
	enum { NESTING_MAX = 16 };
	uwf_module_index(module);
	const struct uwf_symbol *items = module->symbols.items;
	size_t low = UWF_LOWER_BOUND(i, module->symbols.count, items[i].range.start <= addr);
	for (size_t back = 1; back <= uwf_min(low, NESTING_MAX); back++)
		if (uwf_range_has(items[low - back].range, addr))
			return &items[low - back];
	return NULL;
}

static struct uwf_location locate(const struct uwf_layout *layout, uint64_t addr, uint64_t back)
{
	struct uwf_location location = {.placement = uwf_layout_find_placement(layout, addr)};
	if (!location.placement)
		return location;
	location.offset = addr - location.placement->bias;
	if (location.placement->module)
		location.symbol =
			uwf_module_find_symbol(location.placement->module, location.offset - back);
	return location;
}

struct uwf_location uwf_locate(const struct uwf_layout *layout, uint64_t addr)
{
	return locate(layout, addr, 0);
}

struct uwf_location uwf_locate_frame(const struct uwf_layout *layout,
				     const struct uwf_frame *frames, size_t index)
{
	struct uwf_location location = locate(layout, frames[index].pc, index ? 1 : 0);
	return location.symbol ? location : uwf_locate(layout, frames[index].pc);
}

struct uwf_location uwf_locate_code(const struct uwf_snapshot *snapshot, uint64_t addr)
{
	return uwf_locate_code_frame(snapshot, &(struct uwf_frame){.pc = addr}, 0);
}

struct uwf_location uwf_locate_code_frame(const struct uwf_snapshot *snapshot,
					  const struct uwf_frame *frames, size_t index)
{
	struct uwf_location location = uwf_locate_frame(snapshot->layout, frames, index);
	uint64_t pc = frames[index].pc;
	const struct uwf_symbol *name = uwf_code_names_find(&snapshot->code_names, pc - !!index);
	if (!name)
		name = uwf_code_names_find(&snapshot->code_names, pc);
	return name && !location.placement ? (struct uwf_location){.offset = pc, .symbol = name}
					   : location;
}

const struct uwf_symbol *uwf_locate_function(const struct uwf_layout *layout, uint64_t start,
					     uint64_t addr)
{
	struct uwf_location at = uwf_locate(layout, addr);
	if (at.symbol || !at.placement || !at.placement->module)
		return at.symbol;
	const struct uwf_symbols *symbols = &at.placement->module->symbols;
	size_t count =
		UWF_LOWER_BOUND(i, symbols->count, symbols->items[i].range.start <= at.offset);
	const struct uwf_symbol *last = count ? &symbols->items[count - 1] : NULL;
	return last && last->range.size == 1 && last->range.start + at.placement->bias >= start
		       ? last
		       : NULL;
}

int uwf_find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			  const char *file, const char *link, GElf_Word crc, char **path_out)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc,
		(void)path_out;
	return -1;
}
