/** An ELF core file: its threads, mappings and memory. The memory stays in the file. */
#pragma once

#include "core/arch/arch.h"
#include "process/maps.h"

#include <gelf.h>

struct uwf_core_thread {
	uint32_t tid;
	/** What it was dying of, or 0. */
	uint32_t signal;
	/** Bit N - 1 stands for signal N. gcore leaves it 0. */
	uint64_t blocked;
	struct uwf_regs regs;
	/** Within the core's notes. Either may be empty. */
	struct uwf_reader siginfo, xstate;
	/** Those of the architecture's `more_notes`. */
	struct uwf_reader more[UWF_MORE_NOTE_COUNT];
};

struct uwf_core_load {
	struct uwf_range range;
	uint64_t file_off;
};

/** Stands in a mapping's flags where the core lists a file's mapping but not its access. */
#define UWF_CORE_UNKNOWN_ACCESS UINT32_C(0x80000000)

struct uwf_core {
	int fd;
	Elf *elf;
	const struct uwf_arch *arch;
	uint32_t pid;
	/** Tells this core from others. */
	uint64_t run;
	struct uwf_core_thread *threads;
	struct uwf_core_load *loads;
	size_t thread_count, load_count;
	/** A core has no inode numbers, so every file has number 1. */
	struct uwf_maps maps;
	/** The address of argc, and the arguments and environment. Zero if unknown. */
	uint64_t initial_sp;
	struct uwf_range withheld;
	/** Whether the core lists its files. If not, the next members locate the link map. */
	bool lists_files;
	uint64_t program_name_addr, program_phdr_addr;
	/** `export` wrote it, so its memory is that of one snapshot, and of the modules. */
	bool is_exported;
	/** The file's size, and what its headers call for. */
	uint64_t size, whole_size;
};

/** Whether @header, the start of a file, is that of a core of any architecture. */
bool uwf_core_is_header(const uint8_t header[EI_NIDENT + 2]);

/** @fd is borrowed. Needs uwf_core_deinit() even after an error. A cut-off file is no error. */
UWF_CHECKED struct uwf_error *uwf_core_init(struct uwf_core *core, int fd);
void uwf_core_deinit(struct uwf_core *core);

/** Returns how many bytes from @addr on it could read. It never gives those that are `withheld`. */
size_t uwf_core_read(const struct uwf_core *core, uint64_t addr, uint8_t *buf, size_t size);
