#include "process/ptrace/step_flags.h"

#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum { TRAP_FLAG = 0x100, RESUME_FLAG = 0x10000 };

static void clear(pid_t tid, long flag)
{
	size_t off = offsetof(struct user, regs.eflags);
	errno = 0;
	long flags = ptrace(PTRACE_PEEKUSER, tid, off, NULL);
	if (!errno && flags & flag)
		ptrace(PTRACE_POKEUSER, tid, off, flags ^ flag);
}

void uwf_step_flags_clear_trap(pid_t tid)
{
	clear(tid, TRAP_FLAG);
}

void uwf_step_flags_clear_resume(pid_t tid)
{
	clear(tid, RESUME_FLAG);
}
