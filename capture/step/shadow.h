/** A thread's call stack, as watching each of its instructions shows it. `{0}` is empty. */
#pragma once

#include "capture/process.h"
#include "capture/step/instruction.h"
#include "core/result.h"

enum uwf_shadow_kind {
	/** A call, or the kernel's call of a handler. */
	UWF_SHADOW_CALL,
	UWF_SHADOW_SIGNAL,
	/** Control went where no call explains, such as to a coroutine. Only `serial` is set. */
	UWF_SHADOW_UNKNOWN,
};

struct uwf_shadow_frame {
	enum uwf_shadow_kind kind;
	/** Where the thread will go on when it comes back. */
	struct uwf_frame resume;
	/** Where the program keeps those two. `sp_addr` is 0 for a call. */
	uint64_t pc_addr, sp_addr;
	/** `step_count` when it was pushed. */
	uint64_t serial;
	/** The code that runs on top of it has copied a value into sp, and not put sp back. */
	bool loaded_sp;
	/** For jit_calls.h: its slot has been popped, and where its code has pushed a code address.
	 */
	bool is_popped;
	uint64_t pushed_addr;
};

struct uwf_shadow {
	/** Outermost first. Empty once the first function has been left. */
	struct uwf_shadow_frame *frames;
	size_t count;
	/** The instructions that have run, and the handlers that have been entered. */
	uint64_t step_count;
	/**
	 * A JIT runtime makes and replaces frames as it goes. So no jump leads to a known frame,
	 * and the callers down to the first unknown one are worth telling.
	 */
	bool has_jit;
};

void uwf_shadow_deinit(struct uwf_shadow *shadow);

/** For a thread at a function's first instruction. */
void uwf_shadow_push_call(struct uwf_shadow *shadow, uint64_t return_addr, uint64_t sp);
void uwf_shadow_push(struct uwf_shadow *shadow, struct uwf_shadow_frame frame);
/** Does nothing if the stack is empty, or its top is unknown already. */
void uwf_shadow_push_unknown(struct uwf_shadow *shadow);

/** For a call whose return address the program now keeps at @pc_addr. */
void uwf_shadow_frame_move(struct uwf_shadow_frame *frame, uint64_t pc_addr);

/**
 * Follows an instruction that took the thread @from one place @to another. Returns true if it left
 * its function by other means than returning, as longjmp and the throwing of an exception do.
 */
bool uwf_shadow_follow(struct uwf_shadow *shadow, const struct uwf_instruction *instruction,
		       struct uwf_frame from, struct uwf_frame to);

/** Follows a sigreturn, likewise. */
bool uwf_shadow_follow_sigreturn(struct uwf_shadow *shadow, struct uwf_frame to);

/** Gives the thread's snapshot its `true_frames`, unless anything puts them in doubt. */
void uwf_shadow_tell(const struct uwf_shadow *shadow, const struct uwf_process *process,
		     struct uwf_snapshot *snapshot);
