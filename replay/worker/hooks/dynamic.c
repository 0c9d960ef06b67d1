#include "replay/worker/hooks/dynamic.h"

#include <elf.h>
#include <string.h>

#define FIELD(reader, type, member) \
	uwf_reader_peek(reader, offsetof(type, member), sizeof(((type *)0)->member))

static struct uwf_reader image_of(const struct uwf_module *module)
{
	return uwf_reader_over(module->image, module->size);
}

/** The header of the first segment of @type. For PT_LOAD, of the one that holds @addr. */
static struct uwf_reader find_segment(const struct uwf_module *module, uint32_t type, uint64_t addr)
{
	struct uwf_reader image = image_of(module);
	struct uwf_reader table =
		uwf_reader_slice(image, FIELD(image, Elf64_Ehdr, e_phoff),
				 FIELD(image, Elf64_Ehdr, e_phnum) * sizeof(Elf64_Phdr));
	while (table.size) {
		struct uwf_reader segment = uwf_reader_split(&table, sizeof(Elf64_Phdr));
		if (FIELD(segment, Elf64_Phdr, p_type) == type &&
		    (type != PT_LOAD || addr - FIELD(segment, Elf64_Phdr, p_vaddr) <
						FIELD(segment, Elf64_Phdr, p_filesz)))
			return segment;
	}
	return (struct uwf_reader){0};
}

/** The file's bytes from @addr to the end of its segment. Empty for 0. */
static struct uwf_reader bytes_at(const struct uwf_module *module, uint64_t addr)
{
	struct uwf_reader segment = find_segment(module, PT_LOAD, addr);
	uint64_t inside = addr - FIELD(segment, Elf64_Phdr, p_vaddr);
	if (!addr || !segment.size)
		return (struct uwf_reader){0};
	return uwf_reader_slice(image_of(module), FIELD(segment, Elf64_Phdr, p_offset) + inside,
				FIELD(segment, Elf64_Phdr, p_filesz) - inside);
}

uint64_t uwf_dynamic_addr(const struct uwf_module *module)
{
	return FIELD(find_segment(module, PT_DYNAMIC, 0), Elf64_Phdr, p_vaddr);
}

static uint64_t value_of(const struct uwf_module *module, uint64_t wanted)
{
	struct uwf_reader entries = bytes_at(module, uwf_dynamic_addr(module));
	for (uint64_t tag; (tag = uwf_reader_u64(&entries)) != DT_NULL;) {
		uint64_t value = uwf_reader_u64(&entries);
		if (tag == wanted)
			return value;
	}
	return 0;
}

static const char *string_at(struct uwf_reader strings, uint64_t off)
{
	return off < strings.size && memchr(strings.data + off, 0, strings.size - off)
		       ? (const char *)strings.data + off
		       : "";
}

static struct uwf_reader table_of(const struct uwf_module *module, uint64_t tag)
{
	return bytes_at(module, value_of(module, tag));
}

const char *uwf_dynamic_soname(const struct uwf_module *module)
{
	uint64_t off = value_of(module, DT_SONAME);
	return off ? string_at(table_of(module, DT_STRTAB), off) : "";
}

/** Only the hash tables tell. GNU's ends with the chain of its highest bucket. */
static uint64_t count_symbols(const struct uwf_module *module)
{
	enum { ITEM_SIZE = sizeof(Elf64_Word) };
	struct uwf_reader table = table_of(module, DT_GNU_HASH);
	if (!table.size)
		return uwf_reader_peek(table_of(module, DT_HASH), ITEM_SIZE, ITEM_SIZE);
	uint64_t bucket_count = uwf_reader_u32(&table), first = uwf_reader_u32(&table), last = 0;
	uint64_t filter_count = uwf_reader_u32(&table);
	uwf_reader_take(&table, ITEM_SIZE + filter_count * UWF_WORD_SIZE);
	while (bucket_count-- && !table.failed) {
		uint64_t start = uwf_reader_u32(&table);
		last = uwf_max(last, start);
	}
	if (last < first || !uwf_reader_take(&table, (last - first) * ITEM_SIZE))
		return 0;
	while (!(uwf_reader_u32(&table) & 1) && !table.failed)
		last++;
	return last + 1;
}

static bool is_exported(struct uwf_reader entry)
{
	uint64_t info = FIELD(entry, Elf64_Sym, st_info),
		 section = FIELD(entry, Elf64_Sym, st_shndx);
	return section != SHN_UNDEF && section != SHN_ABS && ELF64_ST_BIND(info) != STB_LOCAL &&
	       ELF64_ST_TYPE(info) != STT_TLS;
}

/** By @name, or by @addr if that is NULL. Of several, it takes the first at the highest address. */
static struct uwf_dynamic_symbol find(const struct uwf_module *module, const char *name,
				      uint64_t addr)
{
	struct uwf_reader table = table_of(module, DT_SYMTAB),
			  strings = table_of(module, DT_STRTAB);
	struct uwf_dynamic_symbol found = {0};
	for (uint64_t left = count_symbols(module); left && !table.failed; left--) {
		struct uwf_reader entry = uwf_reader_split(&table, sizeof(Elf64_Sym));
		uint64_t start = FIELD(entry, Elf64_Sym, st_value);
		if (!is_exported(entry) || (found.entry && start <= found.addr) ||
		    (!name && addr - start >= uwf_max(FIELD(entry, Elf64_Sym, st_size), 1)))
			continue;
		const char *own_name = string_at(strings, FIELD(entry, Elf64_Sym, st_name));
		if (!name || strcmp(name, own_name) == 0)
			found = (struct uwf_dynamic_symbol){entry.data, own_name, start};
	}
	return found;
}

struct uwf_dynamic_symbol uwf_dynamic_find_addr(const struct uwf_module *module, uint64_t addr)
{
	return find(module, NULL, addr);
}

struct uwf_dynamic_symbol uwf_dynamic_find_name(const struct uwf_module *module, const char *name)
{
	return find(module, name, 0);
}
