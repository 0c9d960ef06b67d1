/** Adds to a snapshot the JIT code that it refers to, and that code's names. */
#pragma once

#include "capture/jit/runtime.h"
#include "capture/process.h"
#include "core/snapshot.h"

/** Remembers the processes of one source. Set the first two and leave the rest zero. */
struct uwf_jit {
	const struct uwf_observer *observer;
	/** The processes are running now, so their files list no code from after a snapshot. */
	bool is_live;

	struct uwf_jit_runtime *runtimes;
	size_t runtime_count;
};

void uwf_jit_deinit(struct uwf_jit *jit);

/** Whether a layout's @mapping, which may be NULL, holds code of no module and not the kernel's. */
bool uwf_jit_is_generated(const struct uwf_mapping *mapping);

/** What is known of process @pid. The pointer lasts until the next call on @jit. */
struct uwf_jit_runtime *uwf_jit_learn_runtime(struct uwf_jit *jit, pid_t pid);

/**
 * For a snapshot that has its registers, layout and stacks, and is not sealed. @process may be NULL
 * where the source has no memory to read. A file that cannot be used gets one notice.
 */
void uwf_jit_capture(struct uwf_jit *jit, struct uwf_snapshot *snapshot,
		     const struct uwf_process *process, pid_t pid);

/** Whether calling that again, once the process has ended, may give the snapshot more names. */
bool uwf_jit_names_come_at_exit(const struct uwf_jit *jit, const struct uwf_snapshot *snapshot,
				pid_t pid);
