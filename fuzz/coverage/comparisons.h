/** Tells the fuzzer which value would take a branch the way that it has not gone yet. */
#pragma once

#include "fuzz/coverage/blocks.h"
#include "fuzz/coverage/shared.h"

/** Set the first member and leave the rest zero. */
struct uwf_watched_comparisons {
	struct uwf_shared_coverage *shared_coverage;

	struct uwf_operand_reader *reader;
	struct uwf_watched_comparison *items;
	size_t count;
	uint32_t posted_count;
};

void uwf_watched_comparisons_deinit(struct uwf_watched_comparisons *watched);

/** Plants a breakpoint on the comparison that decides @block's last instruction, if it has one. */
void uwf_comparisons_watch(struct uwf_watched_comparisons *watched, struct uwf_swept_code *code,
			   const struct uwf_block *block);

/** For a thread that stands at @place: posts its operands, if that is such a comparison. */
void uwf_comparisons_post(struct uwf_watched_comparisons *watched, struct uwf_code_place place,
			  const struct uwf_regs *regs, int memory_fd);

/** For a block that has just been reached: closes those whose branch has now gone both ways. */
void uwf_comparisons_close(struct uwf_watched_comparisons *watched, struct uwf_code_place reached);
