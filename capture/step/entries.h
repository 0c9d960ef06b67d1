/** Finds where a function starts, in whichever modules and JIT code a live process has. */
#pragma once

#include "capture/jit/jit.h"
#include "capture/step/definitions.h"
#include "capture/step/instruction.h"
#include "process/ptrace/cpu.h"

/** Remembers the files that it has searched. Set the first group and leave the rest zero. */
struct uwf_entry_finder {
	const char *function;
	struct uwf_jit *jit;
	struct uwf_disassembler *disassembler;

	struct uwf_id_set files;
	/** What the resolvers of an indirect function have been seen to return. */
	struct uwf_choice {
		uint64_t resolver_addr, addr;
	} * choices;
	size_t choice_count;
	/** What any search so far has come upon. */
	bool found, found_too_many, found_jit_code;
};

void uwf_entry_finder_deinit(struct uwf_entry_finder *finder);

/** What makes the calls around the function. */
enum uwf_runtime { UWF_RUNTIME_NATIVE, UWF_RUNTIME_GO, UWF_RUNTIME_HOTSPOT, UWF_RUNTIME_OTHER_JIT };

/** It has no padding, so that memcmp() can compare two. */
struct uwf_entries {
	/** The function that the dynamic loader calls when the modules change, or 0. */
	uint64_t loader_addr;
	/** Several modules, source files or tiers of a compiler may each have one of that name. */
	uint64_t addrs[UWF_BREAKPOINT_MAX - 1];
	size_t count;
	/** So many of the last are resolvers: tell uwf_entry_finder_note_choice() what they return.
	 */
	uint32_t resolver_count;
	enum uwf_runtime runtime;
};

/** The thread may be running. */
struct uwf_entries uwf_entries_find(struct uwf_entry_finder *finder, pid_t pid, pid_t tid);

void uwf_entry_finder_note_choice(struct uwf_entry_finder *finder, struct uwf_choice choice);

UWF_CHECKED struct uwf_error *uwf_entry_finder_explain(const struct uwf_entry_finder *finder);
