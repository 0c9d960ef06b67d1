/** The frames that a target reported, beside the true ones. */
#pragma once

#include "base/file.h"
#include "core/result.h"

struct uwf_stack_pair {
	const struct uwf_result *result;
	const struct uwf_frame *truth;
	size_t truth_count;
	/** There are no true frames beyond those. */
	bool truth_is_whole;
};

/** The snapshot's true stack, as a correct target would report it. The caller frees it. */
struct uwf_frame *uwf_true_frames_copy(const struct uwf_snapshot *snapshot);

size_t uwf_stack_pair_row_count(const struct uwf_stack_pair *pair);

/** The next row to show from @index on, or the row count. Most of a deep stack is left out. */
size_t uwf_stack_pair_next_row(const struct uwf_stack_pair *pair, size_t index);

bool uwf_stack_pair_differs(const struct uwf_stack_pair *pair, size_t index);

/** What stands in a row past the last reported frame, or the last true one. May be empty. */
const char *uwf_stack_pair_reported_note(const struct uwf_stack_pair *pair, size_t index);
const char *uwf_stack_pair_true_note(const struct uwf_stack_pair *pair, size_t index);

/** Appends the two as a table of text. Without a true stack it has one column of frames. */
void uwf_describe_stacks(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			 struct uwf_strings *lines);
