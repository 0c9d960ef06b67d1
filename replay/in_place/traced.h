/** Puppets that this process traces itself, and real system calls in any thread that it traces. */
#pragma once

#include "replay/in_place/puppet.h"

#include <sys/user.h>

/** A thread in a ptrace stop, with PTRACE_O_TRACESYSGOOD. */
struct uwf_borrowed {
	pid_t tid;
	/** Where its code has a system call instruction. */
	uint64_t syscall_addr;
	struct user_regs_struct regs;
	/** The process that its last call started, which is traced too. */
	pid_t child;
	/** It took a SIGSTOP meanwhile, or is gone. */
	bool was_stopped, is_gone;
};

/** Blocks its signals, and notes the registers. Returns false if it is gone. */
bool uwf_borrowed_init(struct uwf_borrowed *thread, pid_t tid, uint64_t syscall_addr);

/** Raises no signal in the thread, and touches none of its memory. Returns what the kernel does. */
int64_t uwf_borrowed_call(struct uwf_borrowed *thread, long number,
			  const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT]);
#define UWF_BORROWED_CALL(thread, number, ...) \
	uwf_borrowed_call(thread, number, (const uint64_t[UWF_CALL_ARGUMENT_COUNT]){__VA_ARGS__})

/** Waits for a new child's first stop, and ties its life to this process's. */
bool uwf_traced_adopt(pid_t pid);

/** Kills a process that this one traces, and waits for that. */
void uwf_traced_end(pid_t pid);

/** Takes over an adopted process, whatever happens. Its signal mask becomes empty. */
UWF_CHECKED struct uwf_error *uwf_traced_create(struct uwf_borrowed *process, uint64_t stubs_addr,
						struct uwf_puppet **puppet_out);

/** Closes every descriptor of an adopted process, and takes it out of its session. */
UWF_CHECKED struct uwf_error *uwf_traced_isolate(struct uwf_borrowed *process);

/** A new process with nothing mapped but the stubs, and no descriptors. */
UWF_CHECKED struct uwf_error *uwf_traced_create_empty(uint64_t stubs_addr,
						      struct uwf_puppet **puppet_out);
