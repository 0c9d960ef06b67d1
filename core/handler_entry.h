/**
 * What it takes to run the recorded program's own handler on a snapshot. It is a skippable record
 * of the snapshot, so every other target can run the case too.
 */
#pragma once

#include "core/snapshot.h"
#include "core/walker.h"

enum { UWF_TAG_HANDLER_ENTRY = 0x500 };

/** As the kernel's `struct sigaction`. */
struct uwf_action {
	uint64_t handler_addr, flags, restorer_addr, mask;
};

/** The program has a handler, and where it is could not be learnt. */
#define UWF_HANDLER_UNKNOWN UINT64_MAX

/** The signals that an instruction can raise, in the order in which an entry has their actions. */
enum { UWF_FAULT_SIGNAL_COUNT = 5 };
extern const int uwf_fault_signals[UWF_FAULT_SIGNAL_COUNT];

/** UWF_FAULT_SIGNAL_COUNT if @signal is not among them. */
size_t uwf_fault_signal_index(uint64_t signal);

static inline uint64_t uwf_signal_bit(uint64_t signal)
{
	return UINT64_C(1) << (signal - 1) % 64;
}

struct uwf_handler_entry {
	/** As in an origin. For a trace, `run` is the hash that identifies it. */
	uint64_t run, event;
	/** As the program knew them. */
	uint32_t pid, tid, thread_count;
	/** Whether the kernel moved to the alternate stack for this signal. */
	bool switches_stack;
	/** `errno_addr` is 0 if it is not known. */
	uint64_t handler_addr, restorer_addr, errno_addr;
	/** The signals that were blocked before the handler started, and that are while it runs. */
	uint64_t interrupted_mask, mask;
	struct uwf_action fault_actions[UWF_FAULT_SIGNAL_COUNT];
	/** The handler's symbol, or its module and offset. */
	char name[256];
	/** The rr trace that holds the process. Empty if the case itself does. */
	char trace_path[4096];
	/** The handler is known to be still installed while it runs: it has no SA_RESETHAND. */
	bool stays_installed;
	struct uwf_walkers walkers;
};

/** For a snapshot that has none yet, and is to be sealed afterwards. */
void uwf_handler_entry_put(const struct uwf_handler_entry *entry, struct uwf_snapshot *snapshot);

/** Returns false if @snapshot has none, or a malformed one. */
bool uwf_handler_entry_find(const struct uwf_snapshot *snapshot, struct uwf_handler_entry *entry);

/** Whether @edit is of a kind that a run in place can make. */
bool uwf_edit_works_in_place(const struct uwf_edit *edit);
