/**
 * Finds a target's basic blocks as control reaches them, by the sweep's rules and with its marks: a
 * breakpoint goes only where an instruction that has run can lead. A block ends at a call too.
 */
#pragma once

#include "fuzz/sweep/code/space.h"

struct uwf_code_places {
	struct uwf_code_place *items;
	size_t count;
};

/** A module, and the ELF file that it was made of. */
static inline const struct uwf_placement *
uwf_swept_module_file(const struct uwf_swept_module *module)
{
	return module->tables->layout->placements;
}

struct uwf_blocks {
	/** It has no spaces, since each process catches up with `changes` before it runs. */
	struct uwf_swept_code code;
	/** Whether every function's entry has a breakpoint, and not only those that calls lead to.
	 */
	bool plants_all_functions;
	/** Each instruction that has gained or lost a breakpoint, in order. */
	struct uwf_code_places changes;
	/** The start of each page that may have one. */
	struct uwf_code_places pages;
	/** The blocks that have been reached, or that control can go to next. May repeat one. */
	struct uwf_code_places starts;
};

/** It must not move afterwards. It needs uwf_blocks_deinit() even after an error. */
UWF_CHECKED struct uwf_error *uwf_blocks_init(struct uwf_blocks *blocks, bool plants_all_functions);
void uwf_blocks_deinit(struct uwf_blocks *blocks);

/** `module` is NULL unless @addr is in a module's own, unchanged code. */
struct uwf_code_place uwf_blocks_locate(struct uwf_blocks *blocks, const struct uwf_layout *layout,
					uint64_t addr);

void uwf_blocks_lift(struct uwf_blocks *blocks, struct uwf_code_place place);

enum { UWF_BLOCK_EARLIER_MAX = 4 };

struct uwf_block {
	struct uwf_code_place last;
	struct uwf_instruction instruction;
	/** The instructions before the last, latest first. */
	uint64_t earlier_offsets[UWF_BLOCK_EARLIER_MAX];
	size_t earlier_count;
};

/** Gives each instruction of the block at @start the @mark, and plants where it can lead. */
struct uwf_block uwf_blocks_walk(struct uwf_blocks *blocks, struct uwf_code_place start,
				 enum uwf_code_mark mark);

/** Whether only a single step shows where @instruction leads. */
bool uwf_blocks_must_follow(const struct uwf_blocks *blocks,
			    const struct uwf_instruction *instruction);

/**
 * After that step, from @from. Returns whether @to is a place that such an instruction could be
 * meant to reach. A wild jump may land inside an instruction.
 */
bool uwf_blocks_follow(struct uwf_blocks *blocks, struct uwf_code_place from,
		       struct uwf_code_place to, const struct uwf_regs *regs);

/** The entry of the function that holds @place, or the start of its code if there is none. */
uint64_t uwf_function_of(struct uwf_code_place place);

bool uwf_place_is_in_plt(struct uwf_code_place place);
