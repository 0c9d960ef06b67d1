/**
 * A watcher that takes a snapshot, with its true call stack, before each instruction.
 *
 * Code that switches stacks describes its destination, not its caller, for a while before it jumps.
 * That shows only afterwards, so snapshots are held back until the thread has gone well past them.
 */
#pragma once

#include "capture/step/stepper.h"

/** Set the first group of fields, and leave the rest zero. */
struct uwf_step_snapshots {
	void *context;
	/** Returns NULL if no more are wanted. */
	struct uwf_snapshot *(*take)(void *context, struct uwf_thread *thread);
	/** Takes over the reference to @snapshot. */
	void (*keep)(void *context, struct uwf_snapshot *snapshot, pid_t pid, pid_t tid);
	uint64_t per_pc_max;

	/** Taken, and not yet passed to `keep`. */
	size_t held_count;
	uint64_t held_size;
	struct uwf_id_set pcs;
};

void uwf_step_snapshots_deinit(struct uwf_step_snapshots *snapshots);

struct uwf_watcher uwf_step_snapshots_watcher(struct uwf_step_snapshots *snapshots);
