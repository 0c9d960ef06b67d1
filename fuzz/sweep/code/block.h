/**
 * A block: new instructions in a row, under one row of the tables, that change no register on which
 * those rules rest. Rules that are right at the first are right at them all, so a thread need not
 * be stepped through them. A store could spoil what the frame has saved, so a block that has one
 * ends only where the thread will stop and be checked.
 */
#pragma once

#include "fuzz/sweep/code/space.h"

/** The new instructions at one of which a thread must stop next. None if it may stop elsewhere. */
struct uwf_block_exits {
	struct uwf_code_place places[2];
	size_t count;
};

struct uwf_block {
	/** Its last instruction so far. */
	struct uwf_code_place place;
	struct uwf_instruction instruction;

	struct uwf_swept_code *code;
	struct uwf_unwind_rules rules;
	uint64_t needed_regs;
	bool has_stores;
};

/** The tables are right at @place. Returns false if its @instruction must be stepped. */
bool uwf_block_begin(struct uwf_block *block, struct uwf_swept_code *code,
		     struct uwf_code_place place, const struct uwf_instruction *instruction);
/** Takes in the next instruction if it can. The caller then marks that as visited. */
bool uwf_block_advance(struct uwf_block *block);
/** Plants wherever the block leads. */
struct uwf_block_exits uwf_block_end(const struct uwf_block *block);

/** Whether a thread that ran through the block, and has hit a breakpoint at @place, came directly.
 */
bool uwf_block_exits_have(const struct uwf_block_exits *exits, struct uwf_code_place place);
