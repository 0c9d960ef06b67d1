// By the time of a stop, this kernel has forgotten which system call it woke, and x0 holds the
// result in place of the first argument. So a call that has failed with EINTR cannot be run again,
// and the only threads that are woken are those whose calls the kernel restarts by itself.
#include "process/ptrace/syscall_repair.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/syscall.h>

bool uwf_repair_may_wake(const struct uwf_repair *repair, const char *syscall_line)
{
	(void)repair;
	if (!isdigit((unsigned char)*syscall_line))
		return false;
	switch (strtol(syscall_line, NULL, 10)) {
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_futex:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_rt_sigsuspend:
	case SYS_restart_syscall:
		return true;
	default:
		return false;
	}
}

bool uwf_repair_advance(struct uwf_repair *repair, const struct uwf_stop *stop)
{
	(void)repair;
	return stop->kind == UWF_STOP_SYSCALL;
}

void uwf_repair_begin(struct uwf_repair *repair, pid_t tid, bool may_finish_calls)
{
	(void)repair, (void)tid, (void)may_finish_calls;
}
