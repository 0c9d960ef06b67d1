/** A live process under a sweep: its memory, and its mappings as they change. */
#pragma once

#include "capture/live/snapshot.h"
#include "fuzz/sweep/checks.h"
#include "fuzz/sweep/source/signals.h"

struct uwf_live_process {
	struct uwf_space space;
	struct uwf_sweep *sweep;
	pid_t pid;
	/** The thread that stopped last. The leader may have ended. */
	pid_t tid;
	/** How many threads it has, and how many of them make system calls unwatched. */
	uint32_t thread_count, unwatched_count;
	struct uwf_process_signals signals;
	/** Its mappings may have changed, other than those of its modules' code. */
	bool is_stale;

	int memory_fd;
	struct uwf_live_layout cache;
	struct uwf_proc_file maps_file;
};

/** @parent, unless NULL, is the process of which it is a fork. */
struct uwf_live_process *uwf_live_process_create(struct uwf_sweep *sweep, pid_t pid,
						 const struct uwf_live_process *parent);
void uwf_live_process_destroy(struct uwf_live_process *process);

/** Reads its mappings, and plants the breakpoints of new code. */
void uwf_live_process_refresh(struct uwf_live_process *process);

void uwf_live_process_before_call(struct uwf_live_process *process, const struct uwf_syscall *call);
void uwf_live_process_after_call(struct uwf_live_process *process, const struct uwf_syscall *call);

/** Of the thread that stopped last, which has @regs. NULL if it is gone. */
struct uwf_snapshot *uwf_live_process_snapshot(struct uwf_live_process *process,
					       const struct uwf_regs *regs,
					       enum uwf_stack_extent extent);
