/**
 * Finds the context that a running handler interrupted. A stack also holds the frames of handlers
 * that returned long ago. The stack above those has changed, so they must not become snapshots.
 */
#pragma once

#include "capture/core/dump.h"
#include "capture/walk.h"
#include "core/snapshot.h"

/** A thread, or what one of its handlers interrupted. */
struct uwf_core_context {
	/** A reference. It has no layout or memory yet. */
	struct uwf_snapshot *snapshot;
	/** The signals that were blocked. Bit N - 1 stands for signal N. */
	uint64_t blocked;
};

struct uwf_core_search {
	const struct uwf_core *core;
	struct uwf_stack_walker *walker;
	/** Signal frames that were skipped, since their handlers may have returned. */
	uint64_t doubtful_count;
};

/** Returns false if @inner is in no handler. */
bool uwf_core_find_interrupted(struct uwf_core_search *search, const struct uwf_core_context *inner,
			       struct uwf_core_context *outer_out);
