/** Takes snapshots of a live program, at its signals, at a fixed rate or at each step. */
#pragma once

#include "corpus/capture/capture.h"

#include <sys/types.h>

struct uwf_record_end {
	/** A launched program that is still running, or 0. */
	pid_t running_pid;
	/** Whether `status` is that of a launched program, as from waitpid(). */
	bool has_status;
	int status;
};

struct uwf_record_options {
	/** The command to run, or NULL to attach to `pid`. */
	char *const *argv;
	pid_t pid;
	/** Samples a second. 0 records the signals that the program receives instead. */
	uint32_t hz;
	/** A function to single-step instead, or NULL, and how many snapshots to take at each pc.
	 */
	const char *function;
	uint64_t per_pc_max;
	/** Take one branch trace of those steps, and no snapshots. */
	bool branches;
	/** When attaching: a function that is not loaded yet is no error. */
	bool waits;
	/** If set, it is called once the program has been let go, and may wait for its end. */
	void (*await_end)(struct uwf_record_end *end);
};

/**
 * Runs until every traced process has ended, or until the capture is done, which lets them go.
 * Saves what it has taken, even when it then returns an error.
 */
UWF_CHECKED struct uwf_error *uwf_record(struct uwf_capture *capture,
					 const struct uwf_record_options *options,
					 struct uwf_record_end *end_out);
