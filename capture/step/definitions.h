/** What one ELF file tells about a function that is to be stepped. */
#pragma once

#include "capture/process.h"

/** The function that the dynamic loader calls whenever the modules change. */
#define UWF_LOADER_HOOK "_dl_debug_state"

/** All addresses are the file's own. */
struct uwf_definitions {
	/** Its first segment of code. */
	uint64_t code_addr, code_off;
	/** Offsets in the file. `loader_off` is 0 where there is none. */
	uint64_t loader_off;
	struct uwf_definition {
		uint64_t addr, off;
		/** It only picks the code of an indirect function. */
		bool is_resolver;
	} * items;
	size_t count;
	/** The words in which the loader puts the function's address, and what they start as. */
	struct uwf_slot {
		uint64_t addr, initial_value;
	} * slots;
	size_t slot_count;
	bool has_go_runtime;
};

/** Searches the file that is mapped at @code. One that cannot be read has nothing. */
void uwf_definitions_init(struct uwf_definitions *definitions, const char *function,
			  const struct uwf_process *process, const struct uwf_maps_entry *code);
void uwf_definitions_deinit(struct uwf_definitions *definitions);
