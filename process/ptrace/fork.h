/** Forks a thread of a live program, in such a way that the program cannot tell. */
#pragma once

#include "process/ptrace/tracee.h"

struct uwf_fork {
	/** Stopped, with no descriptors. It has run no code, and ends when this process does. */
	struct uwf_tracee process;
	/** The thread, as it was. */
	struct user_regs_struct regs;
	uint64_t mask;
	uint32_t pid, tid;
};

/**
 * @tid is stopped at a handler's first instruction, and is left as it was, also on failure. Call
 * uwf_tracer_begin_calls() first, and pass its result as @skips_filter. If that is false, the
 * thread must have no seccomp filter of its own.
 */
UWF_CHECKED struct uwf_error *uwf_fork_create(pid_t pid, pid_t tid, bool skips_filter,
					      struct uwf_fork *fork_out);

/** Sets all of @fork but `process`, from outside. The thread makes no system call. */
UWF_CHECKED struct uwf_error *uwf_fork_read_thread(pid_t tid, struct uwf_fork *fork);
