/** What the kernel would do to deliver a case's signal, edits and all, to the program's handler. */
#pragma once

#include "core/handler_entry.h"
#include "process/ptrace/sandbox.h"

/** Where the frame has the mask to go back to. */
enum { UWF_FRAME_MASK_OFF = 304 };

/** `{0}` is ready for use, and may be used again. */
struct uwf_handler_start {
	/** The signal frame, and the stack that is free below it. */
	uint64_t frame_addr;
	struct uwf_bytes frame;
	uint64_t free_size;
	/** At the handler's first instruction. */
	struct uwf_regs regs;
	struct uwf_bytes edited_xstate;
};

void uwf_handler_start_deinit(struct uwf_handler_start *start);

/** Returns NULL, or in words why no handler can be run on the case. */
const char *uwf_handler_start_plan(struct uwf_handler_start *start,
				   const struct uwf_snapshot *snapshot,
				   const struct uwf_edits *edits, uint8_t filler,
				   const struct uwf_handler_entry *entry);

/** Sets `frame_addr`, `frame` and `regs` for @action's handler to get @info, below @top. */
void uwf_handler_start_build(struct uwf_handler_start *start,
			     const struct uwf_signal_frame *context, uint64_t top,
			     const struct uwf_action *action, const void *info,
			     uint64_t interrupted_mask);

/** Makes @sandbox go to the handler when it is resumed. The frame must be in place. */
void uwf_handler_start_enter(const struct uwf_handler_start *start, struct uwf_sandbox *sandbox);
