/** What stepping needs of this host's processor and kernel, for a thread in a ptrace stop. */
#pragma once

#include "core/result.h"

#include <sys/types.h>

enum { UWF_BREAKPOINT_MAX = 4 };
// The si_code of the stop at a handler's first instruction, after a step that delivered a signal.
#define UWF_TRAP_HANDLER_ENTERED SIGTRAP

struct uwf_cpu_state {
	struct uwf_frame at;
	/** It is leaving a system call that the kernel will restart. `at` is that instruction. */
	bool restarts;
	/** If it is at a system call instruction: that call is sigreturn. */
	bool asks_sigreturn;
};

/** Returns false if the thread is gone, or runs code of another architecture. */
bool uwf_cpu_read(pid_t tid, struct uwf_cpu_state *state_out);

/**
 * Replaces the thread's hardware breakpoints, and sets errno if it cannot. They change no memory,
 * and neither a new thread nor a new program inherits them.
 */
bool uwf_cpu_set_breakpoints(pid_t tid, const uint64_t *addrs, size_t count);

/**
 * For a thread at a breakpoint. If the processor would stop there again, takes all of them away and
 * returns true: step the thread, and then set them anew.
 */
bool uwf_cpu_lift_breakpoints(pid_t tid);

/**
 * For a thread in the stop of a SIGTRAP with @info, and with @regs: the address of the breakpoint
 * instruction that raised it, or 0 if none did.
 */
uint64_t uwf_cpu_breakpoint_addr(const siginfo_t *info, const struct uwf_regs *regs);
/** Makes a thread that has hit the one at @addr go on from there. */
void uwf_cpu_rewind(pid_t tid, uint64_t addr);

/** Once a thread has been stepped over `popf`, the kernel no longer takes the trap flag away. */
void uwf_cpu_clear_trap_flag(pid_t tid);

/** Makes a breakpoint at the thread's pc count again, though the thread has just hit it. */
void uwf_cpu_clear_resume_flag(pid_t tid);

/** Takes the mark of single-stepping out of the flags that were just pushed at @sp. */
void uwf_cpu_clean_pushed_flags(pid_t tid, uint64_t sp);

/** The same for the signal frame of a thread that has just been stepped into a handler. */
void uwf_cpu_clean_signal_frame(pid_t tid);

/** For a thread at a function's first instruction. 0 if it cannot be read. */
uint64_t uwf_cpu_return_addr(pid_t tid, uint64_t sp);

/** For a handler that starts at @sp: where its signal frame holds the interrupted pc and sp. */
struct uwf_frame uwf_cpu_locate_interrupted(uint64_t sp);
