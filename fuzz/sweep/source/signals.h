/**
 * A live program's signal settings. When a breakpoint or a step finds SIGTRAP blocked or ignored,
 * the kernel unblocks it and drops its handler. These functions put both back, and know how a
 * signal would be delivered.
 */
#pragma once

#include "base/text.h"
#include "core/handler_entry.h"
#include "fuzz/sweep/code/space.h"
#include "process/ptrace/tracee.h"

struct uwf_process_signals {
	struct uwf_action actions[UWF_SIGNAL_MAX + 1];
	/** The kernel has dropped the action of SIGTRAP. */
	bool owes_trap_action;
	/** Those for which it has made a POSIX timer. Go then ignores an interval timer's. */
	uint64_t timed_signals;
};

/** Set the first three members. */
struct uwf_thread_signals {
	struct uwf_process_signals *process;
	const struct uwf_space *space;
	pid_t pid, tid;
	/** As the program has set them. */
	uint64_t mask;
	struct uwf_range stack;
	/** It has made system calls unwatched, so `mask` may be out of date. */
	bool is_stale;
	/** `mask` has SIGTRAP, and the kernel's has not. */
	bool owes_trap_block;
};

/** After exec, or in a thread that has just been attached and is asked for @handled_signal too. */
void uwf_signals_reset(struct uwf_thread_signals *signals);
void uwf_signals_ask(struct uwf_thread_signals *signals, uint32_t handled_signal,
		     bool asks_actions);

/** At a stop at which the kernel's mask is the program's own. */
void uwf_signals_read_mask(struct uwf_thread_signals *signals);

/** At the entry of a system call, which may overwrite its own input. Gives that input in @action.
 */
void uwf_signals_before_call(const struct uwf_thread_signals *signals,
			     const struct uwf_syscall *call, struct uwf_action *action);
/** At its exit. Returns whether it had to do with signals. */
bool uwf_signals_after_call(struct uwf_thread_signals *signals, const struct uwf_syscall *call,
			    const struct uwf_action *action);

/** At the stop of a breakpoint or a step of ours. */
void uwf_signals_after_trap(struct uwf_thread_signals *signals);
void uwf_signals_before_step(struct uwf_thread_signals *signals);
/** Before the thread runs freely or takes a signal. It makes no system call unless @is_at_trap. */
void uwf_signals_restore(struct uwf_thread_signals *signals, bool is_at_trap);

/** As `deliver` in struct uwf_visitor. It leaves `thread_count` of @entry alone. */
bool uwf_signals_deliver(const struct uwf_thread_signals *signals, uint32_t signal,
			 struct uwf_snapshot *snapshot, struct uwf_handler_entry *entry);
