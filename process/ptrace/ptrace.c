#include "process/ptrace/ptrace.h"

#include "process/proc.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRAP_BIT (UINT64_C(1) << (SIGTRAP - 1))

struct uwf_stop uwf_stop_decode(pid_t tid, int status)
{
	int event = status >> 16, signal = WSTOPSIG(status);
	struct uwf_stop stop = {.tid = tid};
	if (event == PTRACE_EVENT_STOP) {
		stop.kind = signal == SIGTRAP ? UWF_STOP_INTERRUPT : UWF_STOP_JOB_CONTROL;
	} else if (event) {
		unsigned long other_tid = 0;
		ptrace(PTRACE_GETEVENTMSG, tid, NULL, &other_tid);
		stop.kind = event == PTRACE_EVENT_EXEC ? UWF_STOP_EXEC : UWF_STOP_CLONE;
		stop.other_tid = (pid_t)other_tid;
	} else if (signal == (SIGTRAP | 0x80)) {
		stop.kind = UWF_STOP_SYSCALL;
	} else {
		stop.signal = signal;
	}
	return stop;
}

bool uwf_stop_ends_step(const struct uwf_stop *stop)
{
	// A SIGTRAP that someone sent has a code of 0 or less.
	siginfo_t info;
	return stop->signal == SIGTRAP && uwf_ptrace_read_siginfo(stop->tid, &info) &&
	       info.si_code > 0 && info.si_code != SI_KERNEL;
}

bool uwf_ptrace_resume(pid_t tid, enum uwf_resume how, int signal)
{
	static const enum __ptrace_request requests[] = {
		[UWF_RESUME_RUN] = PTRACE_CONT,
		[UWF_RESUME_STEP] = PTRACE_SINGLESTEP,
		[UWF_RESUME_TO_SYSCALL] = PTRACE_SYSCALL,
		[UWF_RESUME_RUN_EMULATED] = PTRACE_SYSEMU,
		[UWF_RESUME_STEP_EMULATED] = PTRACE_SYSEMU_SINGLESTEP,
		[UWF_RESUME_LISTEN] = PTRACE_LISTEN,
		[UWF_RESUME_DETACH] = PTRACE_DETACH,
	};
	return ptrace(requests[how], tid, NULL, (long)signal) == 0;
}

bool uwf_ptrace_await(pid_t tid, struct uwf_stop *stop_out)
{
	// Without WEXITED, waitid() fails once the thread has ended.
	siginfo_t info = {0};
	if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)tid, &info, WSTOPPED | __WALL)) != 0)
		return false;
	*stop_out = uwf_stop_decode(tid, W_STOPCODE(info.si_status));
	return true;
}

struct uwf_reader uwf_ptrace_read_regset(pid_t tid, uint32_t note, void *buf, size_t size)
{
	struct iovec set = {buf, size};
	if (ptrace(PTRACE_GETREGSET, tid, (long)note, &set) != 0)
		return (struct uwf_reader){0};
	return uwf_reader_over(buf, set.iov_len);
}

bool uwf_ptrace_read_regs(pid_t tid, struct uwf_regs *regs_out)
{
	uint8_t buf[UWF_REG_MAX * sizeof(uint64_t)];
	return uwf_arch_host()->parse_user_regs(
		uwf_ptrace_read_regset(tid, NT_PRSTATUS, buf, sizeof(buf)), regs_out);
}

bool uwf_ptrace_read_siginfo(pid_t tid, siginfo_t *info_out)
{
	return ptrace(PTRACE_GETSIGINFO, tid, NULL, info_out) == 0;
}

bool uwf_ptrace_read_syscall(pid_t tid, struct uwf_syscall *call)
{
	struct __ptrace_syscall_info info = {0};
	ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
		call->result = info.exit.rval;
		return true;
	}
	call->number = info.op == PTRACE_SYSCALL_INFO_ENTRY ? info.entry.nr : UINT64_MAX;
	memcpy(call->arguments, info.entry.args, sizeof(call->arguments));
	return false;
}

bool uwf_ptrace_has_trap_pending(pid_t tid)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *status = uwf_proc_read(tid, "status", &text);
	uint64_t pending, blocked;
	return uwf_status_number(status, "SigPnd", 16, &pending) &&
	       uwf_status_number(status, "SigBlk", 16, &blocked) && pending & ~blocked & TRAP_BIT;
}

bool uwf_ptrace_block_trap(pid_t tid, bool blocked)
{
	uint64_t mask = 0;
	return uwf_ptrace_read_mask(tid, &mask) && !!(mask & TRAP_BIT) != blocked &&
	       uwf_ptrace_write_mask(tid, mask ^ TRAP_BIT);
}

bool uwf_ptrace_read_mask(pid_t tid, uint64_t *mask_out)
{
	return ptrace(PTRACE_GETSIGMASK, tid, sizeof(*mask_out), mask_out) == 0;
}

bool uwf_ptrace_write_mask(pid_t tid, uint64_t mask)
{
	return ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask) == 0;
}
