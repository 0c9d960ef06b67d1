/** Keeps a one-shot breakpoint on each block that the target could reach next, and takes the hits.
 */
#pragma once

#include "fuzz/coverage/comparisons.h"
#include "replay/breakpoints.h"

struct uwf_block_breakpoints {
	struct uwf_breakpoints base;
	struct uwf_shared_state *shared;
	struct uwf_blocks blocks;
	struct uwf_watched_comparisons comparisons;
	/** Those that a probe has hit. Its input cannot be kept, so they wait for a case. */
	struct uwf_code_places probed;
	/** While it is set, `plant` does as `lift`. */
	bool is_suspended;
};

/** As uwf_blocks_init(). It writes to the shared coverage that follows @shared. */
UWF_CHECKED struct uwf_error *uwf_block_breakpoints_init(struct uwf_block_breakpoints *breakpoints,
							 struct uwf_shared_state *shared,
							 bool plants_all_functions);
void uwf_block_breakpoints_deinit(struct uwf_block_breakpoints *breakpoints);

/** Plants `probed` again. */
void uwf_block_breakpoints_replant(struct uwf_block_breakpoints *breakpoints);
