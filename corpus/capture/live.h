/** Snapshots of a thread that is in a ptrace stop. */
#pragma once

#include "corpus/capture/placer.h"
#include "corpus/capture/tracer.h"

/** Returns false if the thread is gone, or runs code of another architecture. */
bool uwf_live_regs(const struct uwf_thread *thread, struct uwf_regs *regs_out);

/** A number in /proc/TID/stat, counted as proc(5) does. 0 if the thread is gone. */
uint64_t uwf_live_stat_field(pid_t tid, int wanted);

/** Reads through @thread. `initial_sp` and `stack_limit` are not looked up. */
struct uwf_process uwf_live_process(struct uwf_thread *thread);

/** A snapshot with registers, extended state, layout and stacks. NULL where the above fails. */
UWF_CHECKED struct uwf_error *uwf_live_snapshot(struct uwf_placer *placer,
						struct uwf_tracer *tracer,
						struct uwf_thread *thread,
						struct uwf_snapshot **snapshot_out);

/** For a thread at a handler's first instruction: adds what the kernel's frame tells. */
void uwf_live_take_signal_frame(const struct uwf_thread *thread, struct uwf_snapshot *snapshot);
