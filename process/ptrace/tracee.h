/** Makes real system calls in a thread that this process traces. */
#pragma once

#include "base/error.h"
#include "process/ptrace/ptrace.h"

#include <sys/user.h>

/** On both architectures, a system call's result comes in register 0. */
enum { UWF_RESULT_REG = 0 };

/** Sets the registers for a system call from @pc. */
void uwf_regs_set_call(struct uwf_regs *regs, uint64_t pc, long number,
		       const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT]);
void uwf_regs_get_arguments(const struct uwf_regs *regs,
			    uint64_t arguments[UWF_CALL_ARGUMENT_COUNT]);

/** A thread in a ptrace stop, with PTRACE_O_TRACESYSGOOD. */
struct uwf_tracee {
	pid_t tid;
	/** Where its code has a system call instruction. */
	uint64_t syscall_addr;
	/** As they were at first. */
	struct user_regs_struct regs;
	uint64_t mask;
	/** The process that its last call started, which is traced too. */
	pid_t child;
	/** It took a SIGSTOP meanwhile, or is gone. */
	bool was_stopped, is_gone;
	/** Its seccomp filter is suspended. */
	bool skips_filter;
};

/** Blocks its signals, and notes the registers. Returns false if it is gone. */
bool uwf_tracee_init(struct uwf_tracee *thread, pid_t tid, uint64_t syscall_addr);

/** Raises no signal in the thread, and touches none of its memory. Returns what the kernel does. */
int64_t uwf_tracee_call(struct uwf_tracee *thread, long number,
			const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT]);
#define UWF_TRACEE_CALL(thread, number, ...) \
	uwf_tracee_call(thread, number, (const uint64_t[UWF_CALL_ARGUMENT_COUNT]){__VA_ARGS__})

/** For a thread of @pid that was attached with PTRACE_SEIZE: undoes uwf_tracee_init() and its
 * calls. */
void uwf_tracee_restore(struct uwf_tracee *thread, pid_t pid);

/** Waits for a new child's first stop, and ties its life to this process's. */
bool uwf_traced_adopt(pid_t pid, bool skips_filter);

/** Kills a process that this one traces, and waits for that. */
void uwf_traced_end(pid_t pid);
/** Closes every descriptor of an adopted process, and takes it out of its session. */
void uwf_traced_isolate(struct uwf_tracee *process);

/** Gives the thread the general registers of @regs, and the others that it had at first. */
bool uwf_tracee_set_regs(const struct uwf_tracee *thread, const struct uwf_regs *regs);
