/** The stack that the target runs on. */
#pragma once

#include "core/result.h"
#include "replay/worker/hooks/imports.h"

/** Gives a handler on the restored stack the recorded pthread_self() and stack bounds. */
extern const struct uwf_hook uwf_thread_hooks[];

void uwf_stack_init(void);

/** The top of a stack with no budget, for callback targets and for set-up. */
uint8_t *uwf_stack_unlimited(void);

enum uwf_stack_status {
	UWF_STACK_READY,
	/** The kernel's frame would leave too little room for any handler to be blamed. */
	UWF_STACK_NO_ROOM,
	/** The worker itself is in the way. */
	UWF_STACK_COLLIDED,
};

/** Makes room for a frame of @frame_size and for the handler, with a trap below the budget. */
enum uwf_stack_status uwf_stack_prepare(size_t frame_size, uint8_t filler, uint8_t **top_out);

/** For the fault handler: ends the run if the fault at @addr is a stack overflow. */
void uwf_stack_check_fault(uint64_t addr, struct uwf_frame at);

/** After a handler has run and the edits are undone: notes how it has used the stack, and has what
 * it may have changed loaded again. */
void uwf_stack_observe(void);
