#include "process/ptrace/tracee.h"

#include "core/arch/arch_x86_64.h"
#include "process/proc.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SYSCALL_SIZE = 2 };

static const uint8_t argument_regs[UWF_CALL_ARGUMENT_COUNT] = {UWF_RDI, UWF_RSI, UWF_RDX,
							       UWF_R10, UWF_R8,	 UWF_R9};

void uwf_regs_set_call(struct uwf_regs *regs, uint64_t pc, long number,
		       const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	regs->value[UWF_RIP] = pc;
	regs->value[UWF_RAX] = (uint64_t)number;
	for (size_t i = 0; i < UWF_CALL_ARGUMENT_COUNT; i++)
		regs->value[argument_regs[i]] = arguments[i];
}

void uwf_regs_get_arguments(const struct uwf_regs *regs,
			    uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	for (size_t i = 0; i < UWF_CALL_ARGUMENT_COUNT; i++)
		arguments[i] = regs->value[argument_regs[i]];
}

bool uwf_tracee_set_regs(const struct uwf_tracee *thread, const struct uwf_regs *regs)
{
	struct user_regs_struct user = thread->regs;
	unsigned long long *places[] = {&user.rax, &user.rdx, &user.rcx,   &user.rbx, &user.rsi,
					&user.rdi, &user.rbp, &user.rsp,   &user.r8,  &user.r9,
					&user.r10, &user.r11, &user.r12,   &user.r13, &user.r14,
					&user.r15, &user.rip, &user.eflags};
	for (size_t i = 0; i < UWF_COUNT(places); i++)
		*places[i] = regs->value[i];
	user.fs_base = regs->value[UWF_FS_BASE];
	// With no call under way, the kernel neither makes nor restarts one.
	user.orig_rax = UINT64_MAX;
	return ptrace(PTRACE_SETREGS, thread->tid, NULL, &user) == 0;
}

bool uwf_tracee_init(struct uwf_tracee *thread, pid_t tid, uint64_t syscall_addr)
{
	*thread = (struct uwf_tracee){.tid = tid, .syscall_addr = syscall_addr};
	return ptrace(PTRACE_GETREGS, tid, NULL, &thread->regs) == 0 &&
	       uwf_ptrace_write_mask(tid, UINT64_MAX);
}

int64_t uwf_tracee_call(struct uwf_tracee *thread, long number,
			const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	struct uwf_regs regs;
	uwf_arch_x86_64.parse_user_regs(uwf_reader_over(&thread->regs, sizeof(thread->regs)),
					&regs);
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
				return (int64_t)regs.value[UWF_RAX];
			entered = regs.value[UWF_RIP] == thread->syscall_addr + SYSCALL_SIZE;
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

bool uwf_traced_adopt(pid_t pid)
{
	struct uwf_stop stop;
	return uwf_ptrace_await(pid, &stop) &&
	       ptrace(PTRACE_SETOPTIONS, pid, NULL,
		      PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE) == 0;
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
