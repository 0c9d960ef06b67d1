/** The requests that any tracer makes of a thread, and the one decoding of its stops. */
#pragma once

#include "core/arch/arch.h"

#include <signal.h>
#include <sys/types.h>

enum uwf_stop_kind {
	/** `signal` is about to be delivered. */
	UWF_STOP_SIGNAL,
	/** After PTRACE_INTERRUPT or SIGCONT, and before a new thread's first instruction. */
	UWF_STOP_INTERRUPT,
	UWF_STOP_SYSCALL,
	/** It has been stopped for job control. */
	UWF_STOP_JOB_CONTROL,
	/** It has started the thread or process `other_tid`. */
	UWF_STOP_CLONE,
	/** It has called exec, under the id `other_tid`. It now has its leader's id. */
	UWF_STOP_EXEC,
};

struct uwf_stop {
	enum uwf_stop_kind kind;
	int signal;
	pid_t tid, other_tid;
};

/** @status is that of a stop, from waitpid(). The thread has PTRACE_O_TRACESYSGOOD. */
struct uwf_stop uwf_stop_decode(pid_t tid, int status);
/** Whether it is the trap that ends a step, as into a handler, and no signal of the program. */
bool uwf_stop_ends_step(const struct uwf_stop *stop);

enum uwf_resume {
	UWF_RESUME_RUN,
	UWF_RESUME_STEP,
	UWF_RESUME_TO_SYSCALL,
	/** As the first two, but a system call is a stop, and never reaches the kernel. */
	UWF_RESUME_RUN_EMULATED,
	UWF_RESUME_STEP_EMULATED,
	/** It stays stopped for job control until SIGCONT. */
	UWF_RESUME_LISTEN,
	UWF_RESUME_DETACH,
};

/** All of these return false, or nothing, if the thread is gone. */

/** Ends a stop, and delivers @signal unless it is 0. */
bool uwf_ptrace_resume(pid_t tid, enum uwf_resume how, int signal);
/** Waits for one thread's next stop. If it ends instead, it is left for its owner to reap. */
bool uwf_ptrace_await(pid_t tid, struct uwf_stop *stop_out);

/** Reads the register set of the ELF note type @note into @buf. */
struct uwf_reader uwf_ptrace_read_regset(pid_t tid, uint32_t note, void *buf, size_t size);
/** Also returns false if the thread runs code of another architecture. */
bool uwf_ptrace_read_regs(pid_t tid, struct uwf_regs *regs_out);
bool uwf_ptrace_read_siginfo(pid_t tid, siginfo_t *info_out);

enum { UWF_CALL_ARGUMENT_COUNT = 6 };

struct uwf_syscall {
	/** At its entry, the first two are set. At its exit, only the last. */
	uint64_t number, arguments[UWF_CALL_ARGUMENT_COUNT];
	int64_t result;
};

/** At a UWF_STOP_SYSCALL: updates @call. Returns whether this is its exit. */
bool uwf_ptrace_read_syscall(pid_t tid, struct uwf_syscall *call);

/** Whether a SIGTRAP is on its way to the thread, which would be fatal once it is let go. */
bool uwf_ptrace_has_trap_pending(pid_t tid);

/** Blocks or unblocks SIGTRAP. Returns whether that was a change. */
bool uwf_ptrace_block_trap(pid_t tid, bool blocked);

/** The blocked signals, with signal N in bit N - 1. */
bool uwf_ptrace_read_mask(pid_t tid, uint64_t *mask_out);
bool uwf_ptrace_write_mask(pid_t tid, uint64_t mask);
