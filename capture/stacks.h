/** Chooses and copies the memory that unwinding a thread needs. */
#pragma once

#include "capture/process.h"
#include "core/snapshot.h"

enum uwf_stack_extent {
	/** As uwf_stacks_capture() does. */
	UWF_STACKS_WHOLE,
	/**
	 * The same, but of a large stack only the top and what lies near the words that the unwind
	 * tables read. The layout must have its modules.
	 */
	UWF_STACKS_FRAMES,
	/** Only the red zone and the rest of its page, for a reader who can fetch what else it
	   needs. */
	UWF_STACKS_TOP,
};

/**
 * Adds the stack at sp to a snapshot that has its registers and layout. If that is not the thread's
 * own stack, adds the stacks that it leads back to as well. In a Go program, it also adds that of
 * the goroutine.
 */
void uwf_stacks_capture(struct uwf_snapshot *snapshot, const struct uwf_process *process);

void uwf_stacks_capture_part(struct uwf_snapshot *snapshot, const struct uwf_process *process,
			     enum uwf_stack_extent extent);

/** Whether the link register, or a word on the stacks other than below sp, points into @code. */
bool uwf_stacks_may_return_to(const struct uwf_snapshot *snapshot, struct uwf_range code);

/** Calls @visit for each signal frame in @region, from the lowest address up. */
void uwf_stacks_each_signal_frame(const struct uwf_arch *arch, struct uwf_region region,
				  void (*visit)(void *context,
						const struct uwf_signal_frame *frame),
				  void *context);
