/** Finds where a function starts, in whichever modules a live process has loaded. */
#pragma once

#include "process/ptrace/cpu.h"

/** The function that the dynamic loader calls whenever the modules change. */
#define UWF_LOADER_HOOK "_dl_debug_state"

/** Remembers the files that it has searched. Set `function` and leave the rest zero. */
struct uwf_entry_finder {
	const char *function;
	struct uwf_id_set files;
	/** What any search so far has come upon. */
	bool found, found_indirect, found_too_many;
};

void uwf_entry_finder_deinit(struct uwf_entry_finder *finder);

struct uwf_entries {
	/** The function that the dynamic loader calls when the modules change, or 0. */
	uint64_t loader_addr;
	/** Several modules, or source files, may each have a function of that name. */
	uint64_t addrs[UWF_BREAKPOINT_MAX - 1];
	size_t count;
};

struct uwf_entries uwf_entries_find(struct uwf_entry_finder *finder, pid_t tid);

UWF_CHECKED struct uwf_error *uwf_entry_finder_explain(const struct uwf_entry_finder *finder);
