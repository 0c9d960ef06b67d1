#include "process/ptrace/tracee.h"

#include "process/proc.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

bool uwf_tracee_init(struct uwf_tracee *thread, pid_t tid, uint64_t syscall_addr)
{
	*thread = (struct uwf_tracee){.tid = tid, .syscall_addr = syscall_addr};
	return uwf_ptrace_read_regset(tid, NT_PRSTATUS, &thread->regs, sizeof(thread->regs)).size ==
		       sizeof(thread->regs) &&
	       uwf_ptrace_read_mask(tid, &thread->mask) && uwf_ptrace_write_mask(tid, UINT64_MAX);
}

void uwf_tracee_restore(struct uwf_tracee *thread, pid_t pid)
{
	// Only from a stop of this kind does the kernel restart a call that was interrupted.
	struct uwf_stop stop = {.kind = UWF_STOP_SYSCALL};
	while (!thread->is_gone && stop.kind != UWF_STOP_INTERRUPT &&
	       stop.kind != UWF_STOP_JOB_CONTROL) {
		thread->is_gone = ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) != 0 ||
				  !uwf_ptrace_resume(thread->tid, UWF_RESUME_RUN, 0) ||
				  !uwf_ptrace_await(thread->tid, &stop);
		thread->was_stopped |= stop.signal == SIGSTOP;
	}
	ptrace(PTRACE_SETREGSET, thread->tid, (long)NT_PRSTATUS,
	       &(struct iovec){&thread->regs, sizeof(thread->regs)});
	uwf_ptrace_write_mask(thread->tid, thread->mask);
	if (thread->was_stopped && !thread->is_gone)
		kill(pid, SIGSTOP);
}

int64_t uwf_tracee_call(struct uwf_tracee *thread, long number,
			const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	const struct uwf_arch *arch = uwf_arch_host();
	struct uwf_regs regs;
	arch->parse_user_regs(uwf_reader_over(&thread->regs, sizeof(thread->regs)), &regs);
	uwf_regs_set_call(&regs, thread->syscall_addr, number, arguments);
	thread->child = 0;
	thread->is_gone = thread->is_gone || !uwf_tracee_set_regs(thread, &regs);
	for (bool entered = false; !thread->is_gone;) {
		struct uwf_stop stop;
		if (!uwf_ptrace_resume(thread->tid, UWF_RESUME_TO_SYSCALL, 0) ||
		    !uwf_ptrace_await(thread->tid, &stop) ||
		    !uwf_ptrace_read_regs(thread->tid, &regs)) {
			thread->is_gone = true;
		} else if (stop.kind == UWF_STOP_CLONE) {
			thread->child = stop.other_tid;
		} else if (stop.kind == UWF_STOP_SYSCALL) {
			if (entered)
				return (int64_t)regs.value[UWF_RESULT_REG];
			entered = regs.value[arch->pc_reg] ==
				  thread->syscall_addr + arch->syscall_size;
		} else if (stop.signal == SIGSTOP) {
			thread->was_stopped = true;
		} else if (stop.signal) {
			// Every signal is blocked, so this one is a fault, and would repeat for
			// ever.
			return -EPERM;
		}
	}
	return -ESRCH;
}

bool uwf_traced_adopt(pid_t pid, bool skips_filter)
{
	struct uwf_stop stop;
	return uwf_ptrace_await(pid, &stop) &&
	       ptrace(PTRACE_SETOPTIONS, pid, NULL,
		      PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE |
			      (skips_filter ? PTRACE_O_SUSPEND_SECCOMP : 0)) == 0;
}

void uwf_traced_end(pid_t pid)
{
	// While it can be waited for, its id is no other process's.
	siginfo_t info;
	if (waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
		return;
	kill(pid, SIGKILL);
	for (int status;
	     TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) == pid && WIFSTOPPED(status);)
		continue;
}

void uwf_traced_isolate(struct uwf_tracee *process)
{
	UWF_TRACEE_CALL(process, SYS_setsid, 0);
	if (UWF_TRACEE_CALL(process, SYS_close_range, 0, UINT32_MAX) == 0)
		return;
	UWF_AUTO(uwf_freep) int *fds = NULL;
	for (size_t i = uwf_proc_list(process->tid, "fd", &fds); i--;)
		UWF_TRACEE_CALL(process, SYS_close, (uint64_t)fds[i]);
}
