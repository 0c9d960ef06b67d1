/** Snapshots of a thread that is in a ptrace stop. */
#pragma once

#include "capture/placer.h"
#include "capture/stacks.h"
#include "capture/stamps.h"
#include "process/holes.h"
#include "process/proc.h"

/** Reads through thread @tid. `initial_sp` and `stack_limit` are not looked up. */
struct uwf_process uwf_live_process(pid_t tid);

/** The mappings that a process had at its last snapshot, and their layout. `{0}` has none. */
struct uwf_live_layout {
	struct uwf_bytes maps_text;
	struct uwf_stamps stamps;
	struct uwf_holes holes;
	struct uwf_layout *layout;
	uint64_t initial_sp;
};

void uwf_live_layout_deinit(struct uwf_live_layout *cache);

/**
 * A snapshot with registers, extended state, layout and stacks. It is NULL if the thread is gone or
 * runs code of another architecture. @maps_file and @cache make the next call cheaper.
 */
UWF_CHECKED struct uwf_error *uwf_live_snapshot(struct uwf_placer *placer, pid_t tid,
						struct uwf_proc_file *maps_file,
						struct uwf_live_layout *cache,
						struct uwf_snapshot **snapshot_out);
/** The same in two steps, for a caller who knows when the mappings may have changed. */
UWF_CHECKED struct uwf_error *uwf_live_layout_refresh(struct uwf_placer *placer, pid_t tid,
						      struct uwf_proc_file *maps_file,
						      struct uwf_live_layout *cache);
struct uwf_snapshot *uwf_live_snapshot_in(const struct uwf_live_layout *cache, pid_t tid,
					  const struct uwf_regs *regs,
					  enum uwf_stack_extent extent);

/** For a thread at a handler's first instruction: adds what the kernel's frame tells. */
void uwf_live_take_signal_frame(pid_t tid, struct uwf_snapshot *snapshot);

/** The origin for a run of @argv, or of @pid if that is NULL. The caller frees its name. */
UWF_CHECKED struct uwf_error *uwf_live_origin(const char *source, char *const *argv, pid_t pid,
					      struct uwf_origin *origin_out);
