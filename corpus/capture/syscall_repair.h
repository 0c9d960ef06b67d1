/**
 * A ptrace stop wakes a thread from its system call, as a signal would. Where the program would not
 * have had one, because the signal is ignored or the stop is for a sample, these functions hide the
 * effects: EINTR from calls such as epoll_wait, and a short count from a blocking write.
 */
#pragma once

#include "corpus/capture/tracer.h"

/** Whether a sleeping thread can be woken for a sample, given its /proc/TID/syscall line. */
bool uwf_repair_may_wake(const struct uwf_thread *thread, const char *syscall_line);

/** Call first at every stop. Returns true if the stop is only a step of a repair. */
bool uwf_repair_advance(const struct uwf_stop *stop);

/** Call last at a stop that the program must not notice. */
void uwf_repair_begin(struct uwf_thread *thread, bool may_finish_writes);

/** Whether the thread must be resumed with UWF_RESUME_TO_SYSCALL. */
static inline bool uwf_repair_is_under_way(const struct uwf_thread *thread)
{
	return thread->repair.write_state != UWF_WRITE_NONE;
}
