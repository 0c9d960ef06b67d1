#include "corpus/elf/stubs.h"

#include "corpus/elf/elf.h"

#include <string.h>

// crtbegin.o has two functions for transactional memory, then its destructor and its constructor.
// On aarch64, the helper of _init comes before them.
enum { BEFORE_DESTRUCTOR_SIZE = 0x80, INIT_HELPER_SIZE = 0x20, DESTRUCTOR_MAX_SIZE = 0x80 };

/** The first addresses in an array of constructors or destructors. Any may be crtbegin.o's. */
struct candidates {
	uint64_t addrs[1024];
	size_t count;
};

/** Some linkers leave an address only in its relocation. */
static void relocate(Elf *elf, uint64_t array_addr, struct candidates *array)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	const char *name;
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);) {
		Elf_Data *data = header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;
		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
			uint64_t index = (relocation.r_offset - array_addr) / UWF_WORD_SIZE;
			if (index < array->count && !array->addrs[index])
				array->addrs[index] = (uint64_t)relocation.r_addend;
		}
	}
}

static struct candidates read_array(Elf *elf, Elf_Scn *section, uint64_t addr)
{
	struct candidates array = {0};
	const Elf_Data *data = elf_getdata(section, NULL);
	struct uwf_reader words =
		uwf_reader_over(data ? data->d_buf : NULL, data && data->d_buf ? data->d_size : 0);
	while (words.size >= UWF_WORD_SIZE && array.count < UWF_COUNT(array.addrs))
		array.addrs[array.count++] = uwf_reader_u64(&words);
	if (UWF_FIND(item, array.addrs, array.count, !*item))
		relocate(elf, addr, &array);
	return array;
}

struct uwf_startup_stubs uwf_startup_stubs_find(const struct uwf_module *module)
{
	struct uwf_startup_stubs stubs = {0};
	struct candidates constructors = {0}, destructors = {0};
	UWF_AUTO(uwf_elf_closep) Elf *elf = uwf_elf_open(module);
	GElf_Ehdr file_header;
	if (!elf || !gelf_getehdr(elf, &file_header))
		return stubs;
	stubs.entry_addr = file_header.e_entry;
	bool is_aarch64 = file_header.e_machine == EM_AARCH64;
	uint64_t before_size = BEFORE_DESTRUCTOR_SIZE + (is_aarch64 ? INIT_HELPER_SIZE : 0);
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);) {
		if (strcmp(name, ".init") == 0)
			stubs.init = (struct uwf_range){header.sh_addr, header.sh_size};
		else if (strcmp(name, ".fini") == 0)
			stubs.fini = (struct uwf_range){header.sh_addr, header.sh_size};
		else if (is_aarch64 && strcmp(name, ".plt") == 0)
			stubs.plt = (struct uwf_range){header.sh_addr, header.sh_size};
		else if (header.sh_type == SHT_INIT_ARRAY)
			constructors = read_array(elf, section, header.sh_addr);
		else if (header.sh_type == SHT_FINI_ARRAY)
			destructors = read_array(elf, section, header.sh_addr);
	}
	UWF_EACH(destructor, destructors.addrs, destructors.count) {
		uint64_t distance = UINT64_MAX;
		UWF_EACH(constructor, constructors.addrs, constructors.count)
			distance = uwf_min(distance, *constructor - *destructor);
		if (*destructor && distance <= DESTRUCTOR_MAX_SIZE &&
		    stubs.registration_count < UWF_COUNT(stubs.registrations))
			stubs.registrations[stubs.registration_count++] = (struct uwf_range){
				*destructor - before_size, before_size + distance};
	}
	return stubs;
}
