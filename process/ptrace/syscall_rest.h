/** Works out which system call would finish one that a signal has cut short. For x86-64 only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

struct uwf_syscall_rest {
	/** With the call's number in orig_rax, and its arguments. */
	struct user_regs_struct regs;
	/** How many bytes it moves if nothing stops it. A list of buffers takes a call for each. */
	uint64_t size;
	/** The first call consumed nothing, so it is simply made again. */
	bool starts_over;
};

/**
 * @returned has the registers with which a call of thread @tid returned, and so the count so far.
 * Returns false if it has finished, or if such a call may return less than it was asked for anyway.
 */
bool uwf_syscall_find_rest(pid_t tid, const struct user_regs_struct *returned,
			   struct uwf_syscall_rest *rest_out);
