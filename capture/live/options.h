/** What to record of a live program. */
#pragma once

#include "process/launch.h"

#include <stdint.h>

struct uwf_record_options {
	/** The command to run, or NULL to attach to `pid`. */
	char *const *argv;
	pid_t pid;
	/** Samples a second. 0 records the signals that the program receives instead. */
	uint32_t hz;
	/** A function to single-step, or NULL. At most `per_pc` snapshots are taken at a pc. */
	const char *function;
	uint64_t per_pc_max;
	/** Take one branch trace of those steps, and no snapshots. */
	bool branches;
	/** When attaching: a function that is not loaded yet is no error. */
	bool waits;
	/** If set, it is called once `argv` has been started. */
	void (*on_launch)(pid_t pid);
	/** If set, it is called once the program has been let go, and may wait for its end. */
	void (*await_end)(struct uwf_program_end *end);
};
