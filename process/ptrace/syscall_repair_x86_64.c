#include "process/ptrace/syscall_repair.h"

#include "process/ptrace/syscall_rest.h"
#include "process/seccomp.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

// With this result the kernel restarts the call, unless a handler runs, which makes it EINTR.
#define RESTART_UNLESS_HANDLED ((unsigned long long)-514)
// With this one it makes the call restart_syscall, which knows how long is left.
#define RESTART_WITH_BLOCK ((unsigned long long)-516)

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
		return !repair->waits_anew;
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

/** Sends the thread back to its `syscall` instruction, with the arguments of @rest. */
static void start_rest(struct uwf_repair *repair, pid_t tid, struct uwf_syscall_rest rest)
{
	enum { SYSCALL_INSTRUCTION_SIZE = 2 };
	rest.regs.rax = rest.regs.orig_rax;
	rest.regs.orig_rax = ULLONG_MAX;
	rest.regs.rip -= SYSCALL_INSTRUCTION_SIZE;
	ptrace(PTRACE_SETREGS, tid, NULL, &rest.regs);
	repair->rest_state = UWF_REST_STARTING;
	repair->rest_size = rest.size;
}

bool uwf_repair_advance(struct uwf_repair *repair, const struct uwf_stop *stop)
{
	pid_t tid = stop->tid;
	bool at_syscall = stop->kind == UWF_STOP_SYSCALL;
	if (!uwf_repair_is_under_way(repair))
		return at_syscall;
	if (at_syscall && repair->rest_state == UWF_REST_STARTING) {
		repair->rest_state = UWF_REST_ENTERED;
		return true;
	}
	struct user_regs_struct now;
	struct uwf_syscall_rest rest;
	if (at_syscall && ptrace(PTRACE_GETREGS, tid, NULL, &now) == 0 && (long long)now.rax > 0) {
		repair->regs.rax += now.rax;
		if (now.rax == repair->rest_size &&
		    uwf_syscall_find_rest(tid, &repair->regs, &rest)) {
			start_rest(repair, tid, rest);
			return true;
		}
	}
	// The program gets its own registers back, with the sum of the parts as the result.
	ptrace(PTRACE_SETREGS, tid, NULL, &repair->regs);
	repair->rest_state = UWF_REST_NONE;
	return at_syscall;
}

void uwf_repair_begin(struct uwf_repair *repair, pid_t tid, bool may_finish_calls)
{
	enum { USER_CS_64 = 0x33 };
	struct user_regs_struct regs;
	if (ptrace(PTRACE_GETREGS, tid, NULL, &regs) != 0 || (long long)regs.orig_rax < 0 ||
	    regs.cs != USER_CS_64)
		return;
	struct uwf_syscall_rest rest;
	if ((long long)regs.rax == -EINTR && regs.orig_rax != SYS_close) {
		repair->times_out |= regs.orig_rax == SYS_read;
	} else if (regs.rax == RESTART_WITH_BLOCK) {
		repair->waits_anew = uwf_seccomp_has_own_filter(tid);
		if (!repair->waits_anew)
			return;
	} else if (!uwf_syscall_find_rest(tid, &regs, &rest)) {
		return;
	} else if (!rest.starts_over) {
		repair->regs = regs;
		bool is_other_call = rest.regs.orig_rax != regs.orig_rax;
		if (may_finish_calls && !(is_other_call && uwf_seccomp_has_own_filter(tid)))
			start_rest(repair, tid, rest);
		return;
	}
	regs.rax = RESTART_UNLESS_HANDLED;
	ptrace(PTRACE_SETREGS, tid, NULL, &regs);
}
