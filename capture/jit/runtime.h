/** A process that has JIT code, and the files that name it, as far as they can be believed. */
#pragma once

#include "base/observer.h"
#include "capture/jit/listing.h"
#include "core/layout.h"

#include <sys/types.h>

struct uwf_jit_runtime {
	pid_t pid;
	/** Whether it was seen running here. If not, the next group is not known. */
	bool is_live;
	uint64_t start_ticks;
	uid_t user;
	/** A JVM that has been told to write its perf map when it ends. */
	bool lists_at_exit;

	/** Its id and its root folder, as it sees them from inside any container. */
	pid_t own_pid;
	int root_fd;

	bool has_dump;
	struct uwf_jit_listing listings[UWF_JIT_FORMAT_COUNT];
	/** The notices that have been given, as bits. */
	unsigned told[UWF_JIT_FORMAT_COUNT];
};

void uwf_jit_runtime_init(struct uwf_jit_runtime *runtime, pid_t pid, bool is_live);
void uwf_jit_runtime_deinit(struct uwf_jit_runtime *runtime);

/** Whether a live process's id has since been given to another. */
bool uwf_jit_runtime_is_replaced(const struct uwf_jit_runtime *runtime);

/** The file's functions so far. NULL if it is absent or, with a notice, stale or foreign. */
const struct uwf_jit_listing *uwf_jit_runtime_listing(struct uwf_jit_runtime *runtime,
						      enum uwf_jit_format format,
						      const struct uwf_layout *layout,
						      const struct uwf_observer *observer);
