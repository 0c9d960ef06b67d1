#include "process/ptrace/syscall_repair.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

// With this result the kernel restarts the call, unless a handler runs, which makes it EINTR.
#define RESTART_UNLESS_HANDLED ((unsigned long long)-514)

bool uwf_repair_may_wake(const struct uwf_repair *repair, const char *syscall_line)
{
	if (!isdigit((unsigned char)*syscall_line))
		return false;
	switch (strtol(syscall_line, NULL, 10)) {
	// The kernel restarts these itself, with the time that is left.
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_futex:
	case SYS_poll:
	case SYS_ppoll:
	case SYS_select:
	case SYS_pselect6:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_pause:
	case SYS_rt_sigsuspend:
	case SYS_restart_syscall:
		return true;
	// On a socket with a timeout, each restart would begin the wait anew.
	case SYS_read:
		return !repair->times_out;
	default:
		return false;
	}
}

bool uwf_repair_advance(struct uwf_repair *repair, const struct uwf_stop *stop)
{
	pid_t tid = stop->tid;
	bool at_syscall = stop->kind == UWF_STOP_SYSCALL;
	if (!uwf_repair_is_under_way(repair))
		return at_syscall;
	if (at_syscall && repair->write_state == UWF_WRITE_RESTARTING) {
		repair->write_state = UWF_WRITE_ENTERED;
		return true;
	}
	// The program gets its own registers back, with the sum of the parts as the result.
	struct user_regs_struct now;
	if (at_syscall && ptrace(PTRACE_GETREGS, tid, NULL, &now) == 0 && (long long)now.rax > 0)
		repair->regs.rax += now.rax;
	ptrace(PTRACE_SETREGS, tid, NULL, &repair->regs);
	repair->write_state = UWF_WRITE_NONE;
	return at_syscall;
}

void uwf_repair_begin(struct uwf_repair *repair, pid_t tid, bool may_finish_writes)
{
	enum { USER_CS_64 = 0x33 };
	struct user_regs_struct regs;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &regs) != 0 || (long long)regs.orig_rax < 0 ||
	    regs.cs != USER_CS_64)
		return;
	bool writes = regs.orig_rax == SYS_write || regs.orig_rax == SYS_sendto;
	if (may_finish_writes && writes && (long long)regs.rax > 0 && regs.rax < regs.rdx) {
		repair->regs = regs;
		repair->write_state = UWF_WRITE_RESTARTING;
		regs.rsi += regs.rax;
		regs.rdx -= regs.rax;
	} else if ((long long)regs.rax == -EINTR && regs.orig_rax != SYS_close) {
		repair->times_out |= regs.orig_rax == SYS_read;
	} else {
		return;
	}
	regs.rax = RESTART_UNLESS_HANDLED;
	ptrace(PTRACE_SETREGS, tid, NULL, &regs);
}
