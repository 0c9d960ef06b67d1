/**
 * Follows calls as JIT runtimes make them. They move return addresses to make room for arguments,
 * and HotSpot's interpreter calls with a push and a jump, and returns with a jump.
 */
#pragma once

#include "capture/step/shadow.h"
#include "process/maps.h"

/** Set `tid` and `is_hotspot`, and leave the rest zero. */
struct uwf_jit_thread {
	pid_t tid;
	bool is_hotspot;
	/** The mappings, as they were when the thread last ran code outside them. */
	struct uwf_maps code;
};

void uwf_jit_thread_deinit(struct uwf_jit_thread *thread);

/** As uwf_shadow_follow(), for a @thread that is stopped after the instruction. */
bool uwf_jit_calls_follow(struct uwf_jit_thread *thread, struct uwf_shadow *shadow,
			  const struct uwf_instruction *instruction, struct uwf_frame from,
			  struct uwf_frame to);
