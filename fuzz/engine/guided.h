/** For a target with coverage: takes values from its comparisons, and from libFuzzer's mutator. */
#pragma once

#include "fuzz/coverage/shared.h"
#include "fuzz/mutations/mutation.h"

/** Keeps the mutant's edits, since each may have got past one test in the target. */
void uwf_guided_mutate(const struct uwf_mutant *mutant);

/** Writes what is wanted over match number @index of what was seen. False if there is no such. */
bool uwf_guided_replace(const struct uwf_mutant *mutant, struct uwf_operands operands,
			size_t index);
