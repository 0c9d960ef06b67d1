/** Compares a walk with the call stack that the thread really had. */
#pragma once

#include "verdict/walk.h"

/**
 * Whether the walk reports a false frame, or stops short without saying so, although the target had
 * what its @target_flags say that it needs. If so, gives the index of the first frame that is wrong
 * or missing. Unwind tables that the case lacks are noted as the gap of @view.
 */
bool uwf_walk_is_wrong(const struct uwf_walk *walk, const struct uwf_snapshot *view,
		       uint64_t target_flags, size_t *index_out);

/** Whether a whole walk lacks the root that @view has on record. */
bool uwf_walk_misses_root(const struct uwf_walk *walk, const struct uwf_snapshot *view);

/**
 * Whether @callee, a true frame with a caller, is at something that is not code and has just been
 * called. No table says so, but the return address is where every call leaves it.
 */
bool uwf_is_wild_call(const struct uwf_snapshot *view, const struct uwf_true_frame *callee);
