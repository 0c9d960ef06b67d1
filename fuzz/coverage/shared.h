/** What a campaign and its fuzzer tell each other of breakpoints, in the control block. */
#pragma once

#include "fuzz/shared_state.h"

/** What a UWF_MESSAGE_BREAKPOINT asks for. */
enum uwf_breakpoint_request {
	/** The target has been loaded into the fuzzer, and `entry_addr` is its entry. They start
	   suspended. */
	UWF_BREAKPOINTS_START,
	/** These two give `regs`. The first is answered in `hit`. */
	UWF_BREAKPOINTS_HIT,
	UWF_BREAKPOINTS_FOLLOW,
	/** Put back those that probes have hit. */
	UWF_BREAKPOINTS_REPLANT,
	/** Take all out, and put them back. */
	UWF_BREAKPOINTS_SUSPEND,
	UWF_BREAKPOINTS_RESUME,
	/** The target behaves differently with them, so take them out for good. */
	UWF_BREAKPOINTS_GIVE_UP,
};

struct uwf_operands {
	size_t size;
	uint64_t seen, wanted;
};

enum { UWF_COMPARISONS_MAX = 1 << 14, UWF_COMPARISON_EDITS_MAX = 16, UWF_COVERED_RANGES_MAX = 8 };

/** A comparison before a branch, as the first run that came to it made it. */
// A target may write over this, so its flags are no bools, which allow only two values.
struct uwf_branch_comparison {
	/** The branch would have gone the other way if `seen` had been `wanted`. */
	struct uwf_operands operands;
	/** Whether `wanted` comes from the instruction itself. */
	uint8_t is_constant;
	/** Cleared once both ways have been taken, or there is nothing left to try. */
	uint8_t is_open;
	/** The fuzzer's: that run's input, and how many mutants of it have been tried. */
	uint32_t try_count, input_size;
	uint8_t input[UWF_INPUT_KEY_SIZE + UWF_COMPARISON_EDITS_MAX * UWF_EDIT_ENCODED_SIZE];
};

struct uwf_shared_coverage {
	uint32_t request;
	uint64_t entry_addr;
	struct uwf_regs regs;
	/** enum uwf_hit */
	uint32_t hit;
	/** The answer to UWF_BREAKPOINTS_START: the fuzzer's code that may have breakpoints. */
	struct uwf_range code[UWF_COVERED_RANGES_MAX];

	/** The campaign adds to these, and the fuzzer clears them. */
	uint32_t new_block_count, probed_count;
	uint32_t comparison_count;
	struct uwf_branch_comparison comparisons[UWF_COMPARISONS_MAX];
};

/** It follows the shared state. */
static inline struct uwf_shared_coverage *uwf_shared_coverage_of(struct uwf_shared_state *shared)
{
	_Static_assert(sizeof(*shared) + sizeof(struct uwf_shared_coverage) <=
			       UWF_CONTROL_AREA_SIZE,
		       "it must fit");
	return (struct uwf_shared_coverage *)(void *)(shared + 1);
}
