#include "fuzz/coverage/comparisons.h"

#include "fuzz/coverage/operands.h"

#include <stdlib.h>

struct uwf_watched_comparison {
	struct uwf_code_place place;
	/** Where the branch goes if it is not taken, and if it is. */
	uint64_t next_offset, target_offset;
	bool tests_equality;
	/** Its entries in the shared coverage. */
	uint32_t first, count;
};

void uwf_watched_comparisons_deinit(struct uwf_watched_comparisons *watched)
{
	uwf_operand_reader_destroy(watched->reader);
	free(watched->items);
}

static bool has_gone_both_ways(const struct uwf_watched_comparison *item)
{
	const struct uwf_swept_module *module = item->place.module;
	return !uwf_swept_module_code(module, item->next_offset).size ||
	       !uwf_swept_module_code(module, item->target_offset).size ||
	       *uwf_marks_at(module, item->next_offset) &
		       *uwf_marks_at(module, item->target_offset) & UWF_MARK_VISITED;
}

void uwf_comparisons_watch(struct uwf_watched_comparisons *watched, struct uwf_swept_code *code,
			   const struct uwf_block *block)
{
	struct uwf_swept_module *module = block->last.module;
	if (!watched->reader)
		watched->reader = uwf_operand_reader_create();
	if (!watched->reader || block->instruction.kind != UWF_INSTRUCTION_BRANCH)
		return;
	const uint64_t *offset =
		UWF_FIND(item, block->earlier_offsets, block->earlier_count,
			 uwf_code_compares(watched->reader, uwf_swept_module_code(module, *item)));
	if (!offset)
		return;
	struct uwf_watched_comparison comparison = {
		.place = {module, *offset},
		.next_offset = block->last.offset + block->instruction.size,
		.target_offset = block->last.offset + (uint64_t)block->instruction.distance,
		.tests_equality = uwf_code_branches_on_equality(
			watched->reader, uwf_swept_module_code(module, block->last.offset)),
	};
	if (has_gone_both_ways(&comparison))
		return;
	*UWF_APPEND(watched->items, watched->count) = comparison;
	uwf_swept_code_plant(code, comparison.place);
}

static void post(struct uwf_watched_comparisons *watched, struct uwf_watched_comparison *item,
		 struct uwf_operands operands, bool is_constant)
{
	if (watched->posted_count == UWF_COMPARISONS_MAX)
		return;
	watched->shared_coverage->comparisons[watched->posted_count++] =
		(struct uwf_branch_comparison){
			.operands = operands, .is_constant = is_constant, .is_open = true};
	watched->shared_coverage->comparison_count = watched->posted_count;
	item->count++;
}

/** One past @other turns a test of order, whether or not that test is strict. */
static void post_side(struct uwf_watched_comparisons *watched, struct uwf_watched_comparison *item,
		      const struct uwf_compared *compared, uint64_t seen, uint64_t other)
{
	uint64_t mask = UINT64_MAX >> (64 - 8 * compared->size);
	uint64_t wanted = item->tests_equality && seen != other ? other
			  : seen <= other			? other + 1
								: other - 1;
	post(watched, item, (struct uwf_operands){compared->size, seen, wanted & mask},
	     compared->right_is_constant);
	if (!item->tests_equality && seen == other)
		post(watched, item, (struct uwf_operands){compared->size, seen, (other - 1) & mask},
		     compared->right_is_constant);
}

void uwf_comparisons_post(struct uwf_watched_comparisons *watched, struct uwf_code_place place,
			  const struct uwf_regs *regs, int memory_fd)
{
	// Its breakpoint comes right after its block's, so it is the latest.
	struct uwf_watched_comparison *item =
		watched->count ? &watched->items[watched->count - 1] : NULL;
	struct uwf_compared compared;
	if (!item || item->place.module != place.module || item->place.offset != place.offset ||
	    item->count ||
	    !uwf_operands_read(watched->reader, uwf_swept_module_code(place.module, place.offset),
			       regs, memory_fd, &compared))
		return;
	item->first = watched->posted_count;
	post_side(watched, item, &compared, compared.left, compared.right);
	if (!compared.right_is_constant)
		post_side(watched, item, &compared, compared.right, compared.left);
}

void uwf_comparisons_close(struct uwf_watched_comparisons *watched, struct uwf_code_place reached)
{
	UWF_EACH(item, watched->items, watched->count) {
		if (item->place.module != reached.module ||
		    (item->next_offset != reached.offset &&
		     item->target_offset != reached.offset) ||
		    !has_gone_both_ways(item))
			continue;
		for (uint32_t i = 0; i < item->count; i++)
			watched->shared_coverage->comparisons[item->first + i].is_open = false;
	}
}
