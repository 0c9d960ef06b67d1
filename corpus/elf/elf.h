/** Makes modules of ELF files, and reads from them what a dynamic loader would. */
#pragma once

#include "core/module.h"

#include <gelf.h>

/** NULL unless it is a 64-bit little-endian ELF file. Missing pages read as zeros. */
Elf *uwf_elf_open(const struct uwf_module *module);
void uwf_elf_close(Elf *elf);
UWF_DEFINE_AUTO(Elf, uwf_elf_close)

/** Steps @section, which starts as NULL, through those with a readable header and name. */
bool uwf_elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header_out,
			  const char **name_out);

/**
 * Reads the file at @fd, without bulky debug information that no unwinder reads. Gives NULL if it
 * is not such an ELF file. The module is not sealed.
 */
UWF_CHECKED struct uwf_error *uwf_module_read(int fd, struct uwf_module **module_out);
UWF_CHECKED struct uwf_error *uwf_module_read_path(const char *path,
						   struct uwf_module **module_out);

/** In hex, and empty if the file at @fd has none. The caller frees it. */
char *uwf_elf_read_build_id(int fd);

struct uwf_segment {
	struct uwf_range range;
	uint64_t file_off, file_size;
	bool writable, executable;
};

/** All addresses are the file's own. */
struct uwf_elf_facts {
	struct uwf_segment *segments;
	size_t segment_count;
	/** From the first segment's page to the last one's end. */
	struct uwf_range span;
	struct uwf_range dynamic;
	uint32_t phdr_count;
	/** 0 where there is none. */
	uint64_t phdr_addr, eh_frame_hdr_addr, eh_frame_addr;
	/** In hex. May be empty. */
	char *build_id;
};

/** A module that is not ELF has no segments. */
void uwf_elf_facts_init(struct uwf_elf_facts *facts, const struct uwf_module *module);
void uwf_elf_facts_deinit(struct uwf_elf_facts *facts);
