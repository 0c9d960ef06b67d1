/** Remembers how recent inputs came out, so that mutants build on walks that got somewhere. */
#pragma once

#include "fuzz/input.h"
#include "fuzz/mutations/mutation.h"

/** @frame_count is 0 for a dead end, such as a known crash or an incomplete run. */
void uwf_lineage_note(const struct uwf_input *input, size_t frame_count);

/** Whether a mutant of @input should keep its edits. The further it walked, the likelier. */
bool uwf_lineage_is_promising(const struct uwf_input *input, const struct uwf_aim *aim,
			      struct uwf_random *random);
