/** What stepping changes in a thread, and undoes before the program can see it. `{0}` is none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct uwf_step_changes {
	/** The signals that have been blocked or unblocked, with signal N in bit N - 1. */
	uint64_t flipped_mask;
	/** Whether the mask is the one for stepping, and the signal that it holds back, or 0. */
	bool has_step_mask;
	int held_signal;
	/** Set it when the thread has been stepped over `popf`. */
	bool has_popped_flags;
};

/**
 * Call before a step. It unblocks SIGTRAP, or the kernel would reset the program's handler. It
 * blocks @held_signal, unless that is 0.
 */
void uwf_step_changes_make(struct uwf_step_changes *changes, pid_t tid, int held_signal);

/** Call before the thread runs on, makes a system call or enters a handler. */
void uwf_step_changes_undo(struct uwf_step_changes *changes, pid_t tid);
