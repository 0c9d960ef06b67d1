/** Plants breakpoints where control is known to go. Nothing is planted by guessing at code. */
#pragma once

#include "fuzz/sweep/code/space.h"

/** Whether a call stays inside its function. It may never return, and data may follow it. */
bool uwf_call_is_local(struct uwf_code_place call, const struct uwf_instruction *instruction);

/** Whether such a call goes only as far as one does to read pc, or in a retpoline. */
bool uwf_call_is_short(const struct uwf_instruction *instruction);

/**
 * Notes what can follow @place, and plants at each such instruction that has not been visited,
 * except @reached. That is where a thread now stands, which needs no breakpoint.
 */
void uwf_successors_plant(struct uwf_swept_code *code, struct uwf_code_place place,
			  const struct uwf_instruction *instruction, struct uwf_code_place reached);

/** The same for the landing pads of the function that starts at @place. */
void uwf_landing_pads_plant(struct uwf_swept_code *code, struct uwf_code_place place);

/**
 * Call it when an indirect jump or call has taken a thread from @place to @reached. It stays
 * planted until it has led nowhere new for a while, or its table has been found. @regs are the
 * thread's.
 */
void uwf_indirect_follow(struct uwf_space *space, struct uwf_code_place place,
			 const struct uwf_instruction *instruction, const struct uwf_regs *regs,
			 struct uwf_code_place reached);
