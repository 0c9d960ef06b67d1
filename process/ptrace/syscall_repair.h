/**
 * A ptrace stop wakes a thread from its system call, as a signal would. Where the program would not
 * have had one, because the signal is ignored or the stop is for a sample, these functions hide the
 * effects: EINTR from calls such as epoll_wait, and a short count from those that move bytes.
 */
#pragma once

#include "process/ptrace/ptrace.h"

#include <sys/user.h>

/** One thread's state. It starts as `{0}`. */
struct uwf_repair {
	/** Of the call that does the rest of one that was cut short. */
	enum { UWF_REST_NONE, UWF_REST_STARTING, UWF_REST_ENTERED } rest_state;
	uint64_t rest_size;
	/** The registers with which the program's call returned early, and the count so far. */
	struct user_regs_struct regs;
	/** One of its reads has failed with EINTR, so its descriptors have timeouts. */
	bool times_out;
	/** Its seccomp filter may forbid restart_syscall, so a wait that is stopped begins anew. */
	bool waits_anew;
};

/** Whether a sleeping thread can be woken for a sample, given its /proc/TID/syscall line. */
bool uwf_repair_may_wake(const struct uwf_repair *repair, const char *syscall_line);

/** Call first at every stop. Returns true if the stop is only a step of a repair. */
bool uwf_repair_advance(struct uwf_repair *repair, const struct uwf_stop *stop);

/** Call last at a stop that the program must not notice. */
void uwf_repair_begin(struct uwf_repair *repair, pid_t tid, bool may_finish_calls);

/** Whether the thread must be resumed with UWF_RESUME_TO_SYSCALL. */
static inline bool uwf_repair_is_under_way(const struct uwf_repair *repair)
{
	return repair->rest_state != UWF_REST_NONE;
}
