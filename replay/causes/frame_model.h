/**
 * What a function does to its stack, read from its instructions alone. It is evidence that does not
 * rest on the unwind tables, and it tells what they ought to say.
 */
#pragma once

#include "capture/step/instruction.h"
#include "core/snapshot.h"

struct uwf_modelled_instruction {
	uint64_t addr;
	struct uwf_instruction instruction;
	/** Before it runs: how far the CFA lies above sp, and above the frame pointer. -1 if
	 * unknown. */
	int32_t cfa_above_sp, cfa_above_fp;
	/** For each callee-saved register: how far below the CFA it has been pushed, or 0. */
	int32_t saved_below_cfa[UWF_REG_MAX];
	/** The index of the instruction from which it was reached. */
	size_t previous_index;
	/** Whether the tables disagree about the CFA, and which pushed registers they leave out. */
	bool has_wrong_cfa;
	uint64_t undeclared_regs;
};

struct uwf_frame_model {
	/** In the order in which control reaches them. Empty if the function cannot be modelled. */
	struct uwf_modelled_instruction *items;
	size_t count;
	/** Every path to an instruction leaves the same stack, and all of them could be followed.
	 */
	bool is_exact;
};

/** @function is that of an FDE. Missing code is noted as the gap of @view. */
void uwf_frame_model_init(struct uwf_frame_model *model, const struct uwf_snapshot *view,
			  struct uwf_range function);
void uwf_frame_model_deinit(struct uwf_frame_model *model);

/** The instruction that holds @addr, or NULL. */
const struct uwf_modelled_instruction *uwf_frame_model_find(const struct uwf_frame_model *model,
							    uint64_t addr);

/** The instruction after which the tables first lose the CFA or @reg on the way to @at, or NULL. */
const struct uwf_modelled_instruction *
uwf_frame_model_culprit(const struct uwf_frame_model *model,
			const struct uwf_modelled_instruction *at, unsigned reg);

/** From the first to the last instruction with a wrong CFA. May be empty. */
struct uwf_range uwf_frame_model_wrong_range(const struct uwf_frame_model *model);

/** As `directives` in struct uwf_cause. NULL unless the model is exact and some are missing. */
char *uwf_frame_model_directives(const struct uwf_frame_model *model,
				 const struct uwf_snapshot *view, uint64_t bias);
