#include "corpus/elf/elf.h"

#include "base/file.h"
#include "base/text.h"
#include "corpus/container.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// Smaller debug sections are not worth a module id that differs from the file's own hash.
enum { BULKY_SIZE = 1 << 20, BUILD_ID_MAX_SIZE = 64 };

static Elf *if_supported(Elf *elf)
{
	const char *ident = elf_kind(elf) == ELF_K_ELF ? elf_getident(elf, NULL) : NULL;
	if (ident && ident[EI_CLASS] == ELFCLASS64 && ident[EI_DATA] == ELFDATA2LSB)
		return elf;
	elf_end(elf);
	return NULL;
}

Elf *uwf_elf_open(const struct uwf_module *module)
{
	elf_version(EV_CURRENT);
	return if_supported(elf_memory((char *)module->image, module->size));
}

void uwf_elf_close(Elf *elf)
{
	elf_end(elf);
}

bool uwf_elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header_out, const char **name_out)
{
	size_t names;
	if (elf_getshdrstrndx(elf, &names) != 0)
		return false;
	while ((*section = elf_nextscn(elf, *section)))
		if (gelf_getshdr(*section, header_out) &&
		    (*name_out = elf_strptr(elf, names, header_out->sh_name)))
			return true;
	return false;
}

static size_t find_bulky_sections(Elf *elf, uint64_t file_size, struct uwf_range **ranges)
{
	size_t count = 0;
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);)
		if (uwf_text_starts(name, ".debug_") && strcmp(name, ".debug_frame") != 0 &&
		    header.sh_type != SHT_NOBITS &&
		    !(header.sh_flags & (SHF_ALLOC | SHF_COMPRESSED)) &&
		    header.sh_size >= BULKY_SIZE &&
		    uwf_range_covers((struct uwf_range){0, file_size}, header.sh_offset,
				     header.sh_size))
			*UWF_APPEND(*ranges, count) =
				(struct uwf_range){header.sh_offset, header.sh_size};
	UWF_SORT(*ranges, count, uwf_range_compare);
	return count;
}

struct uwf_error *uwf_module_read(int fd, struct uwf_module **module_out)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return uwf_error_from_errno("cannot examine it");
	uint64_t size = (uint64_t)status.st_size;
	elf_version(EV_CURRENT);
	UWF_AUTO(uwf_elf_closep)
	Elf *elf = S_ISREG(status.st_mode) ? if_supported(elf_begin(fd, ELF_C_READ, NULL)) : NULL;
	if (!elf || !size || size > UWF_MODULE_MAX_SIZE) {
		*module_out = NULL;
		return NULL;
	}
	UWF_AUTO(uwf_freep) struct uwf_range *holes = NULL;
	size_t hole_count = find_bulky_sections(elf, size, &holes);
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = uwf_module_create(size);
	for (uint64_t i = 0, off = 0; i <= hole_count; i++) {
		uint64_t end = i < hole_count ? uwf_min(uwf_page_ceil(holes[i].start), size) : size;
		struct uwf_range part = uwf_range_between(off, end);
		if (part.size > UWF_FILE_MAX_SIZE)
			return uwf_error_create("it is over the limit of %zu MiB",
						UWF_FILE_MAX_SIZE >> 20);
		if (!uwf_fd_read_at(fd, module->image + off, part.size, off))
			return uwf_error_from_errno("cannot read it");
		if (part.size)
			uwf_module_keep(module, part);
		if (i < hole_count)
			off = uwf_page_floor(uwf_range_end(holes[i]));
	}
	*module_out = UWF_TAKE(module);
	return NULL;
}

struct uwf_error *uwf_module_read_path(const char *path, struct uwf_module **module_out)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return uwf_error_from_errno("cannot open %s", path);
	struct uwf_error *err = uwf_module_read(fd, module_out);
	return err ? uwf_error_wrap(err, "%s", path) : NULL;
}

static void note_segment(struct uwf_elf_facts *facts, const GElf_Phdr *header, uint64_t phdr_off)
{
	struct uwf_range range = {header->p_vaddr, header->p_memsz};
	if (!uwf_range_is_valid(range))
		return;
	if (header->p_type == PT_DYNAMIC)
		facts->dynamic = range;
	if (header->p_type == PT_GNU_EH_FRAME)
		facts->eh_frame_hdr_addr = range.start;
	if (header->p_type != PT_LOAD)
		return;
	if (uwf_range_has((struct uwf_range){header->p_offset, header->p_filesz}, phdr_off))
		facts->phdr_addr = range.start + (phdr_off - header->p_offset);
	struct uwf_range before = facts->segment_count ? facts->span : range;
	facts->span = uwf_range_between(uwf_page_floor(uwf_min(before.start, range.start)),
					uwf_max(uwf_range_end(before), uwf_range_end(range)));
	*UWF_APPEND(facts->segments, facts->segment_count) =
		(struct uwf_segment){range, header->p_offset, header->p_filesz,
				     header->p_flags & PF_W, header->p_flags & PF_X};
}

static void format_build_id(Elf *elf, char text[2 * BUILD_ID_MAX_SIZE + 1])
{
	const void *build_id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);
	if (size > 0 && size <= BUILD_ID_MAX_SIZE)
		uwf_hex_encode(build_id, (size_t)size, text);
}

char *uwf_elf_read_build_id(int fd)
{
	char *text = uwf_alloc(2 * BUILD_ID_MAX_SIZE + 1, 1);
	elf_version(EV_CURRENT);
	UWF_AUTO(uwf_elf_closep) Elf *elf = if_supported(elf_begin(fd, ELF_C_READ, NULL));
	if (elf)
		format_build_id(elf, text);
	return text;
}

void uwf_elf_facts_init(struct uwf_elf_facts *facts, const struct uwf_module *module)
{
	*facts = (struct uwf_elf_facts){.build_id = uwf_alloc(2 * BUILD_ID_MAX_SIZE + 1, 1)};
	UWF_AUTO(uwf_elf_closep) Elf *elf = uwf_elf_open(module);
	GElf_Ehdr file_header;
	if (!elf || !gelf_getehdr(elf, &file_header))
		return;
	GElf_Phdr segment;
	while (facts->phdr_count < file_header.e_phnum &&
	       gelf_getphdr(elf, (int)facts->phdr_count, &segment)) {
		note_segment(facts, &segment, file_header.e_phoff);
		facts->phdr_count++;
	}
	GElf_Shdr header;
	const char *name;
	for (Elf_Scn *section = NULL; uwf_elf_next_section(elf, &section, &header, &name);)
		if (strcmp(name, ".eh_frame") == 0)
			facts->eh_frame_addr = header.sh_addr;
	format_build_id(elf, facts->build_id);
}

void uwf_elf_facts_deinit(struct uwf_elf_facts *facts)
{
	free(facts->segments);
	free(facts->build_id);
}
