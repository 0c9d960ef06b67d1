#include "corpus/elf/stubs.h"

#include "corpus/elf/elf.h"

#include <string.h>

// crtbegin.o has two functions for transactional memory, then its destructor and its constructor.
// On aarch64, the helper of _init comes before them.
enum { BEFORE_DESTRUCTOR_SIZE = 0x80, INIT_HELPER_SIZE = 0x20, DESTRUCTOR_MAX_SIZE = 0x80 };

/** Some linkers leave the address only in the relocation. */
static uint64_t read_relocated(Elf *elf, uint64_t slot_addr, uint64_t word)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	const char *name;
	for (Elf_Scn *section = NULL;
	     !word && uwf_elf_next_section(elf, &section, &header, &name);) {
		Elf_Data *data = header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;
		for (int i = 0; data && !word && gelf_getrela(data, i, &relocation); i++)
			word = relocation.r_offset == slot_addr ? (uint64_t)relocation.r_addend : 0;
	}
	return word;
}

/** Functions with a priority come before crtbegin.o's, so the first few are candidates. */
struct candidates {
	uint64_t addrs[16];
	size_t count;
};

static struct candidates read_array(Elf *elf, Elf_Scn *section, uint64_t addr)
{
	struct candidates array = {0};
	const Elf_Data *data = elf_getdata(section, NULL);
	struct uwf_reader words =
		uwf_reader_over(data ? data->d_buf : NULL, data && data->d_buf ? data->d_size : 0);
	for (; words.size >= UWF_WORD_SIZE && array.count < UWF_COUNT(array.addrs); array.count++)
		array.addrs[array.count] = read_relocated(elf, addr + array.count * UWF_WORD_SIZE,
							  uwf_reader_u64(&words));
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
	UWF_EACH(constructor, constructors.addrs, constructors.count)
		UWF_EACH(destructor, destructors.addrs, destructors.count)
			// A library's own two may be neighbours as well, but they come later.
			if (*destructor && *constructor - *destructor <= DESTRUCTOR_MAX_SIZE &&
			    !stubs.registration.size)
				stubs.registration =
					uwf_range_between(*destructor - before_size, *constructor);
	return stubs;
}
