/**
 * Compares a decoder's spans with the stacks that a recorded thread really had.
 *
 * A stack is compared at each branch that changes it, if no other record of the thread could have
 * that time. After anything that the records do not show, only the frames opened since are.
 */
#pragma once

#include "core/branch/edited.h"
#include "verdict/span_nesting.h"

struct uwf_truth_mismatch {
	/** Of the edited record, and of the frame, from the innermost. */
	size_t record_index, frame_index;
	/** NULL where that side has no such frame. A function with no symbol is "[unknown]". */
	const char *true_name, *span_name;
};

/**
 * @spans have been judged sound, and so are sorted. Returns false at the first mismatch, whose
 * names last as the arguments do. Sets @count_out to how many stacks were compared.
 */
bool uwf_truth_agrees(const struct uwf_trace *trace, const struct uwf_edited_trace *edited,
		      const struct uwf_span_checker *spans, size_t *count_out,
		      struct uwf_truth_mismatch *mismatch_out);
