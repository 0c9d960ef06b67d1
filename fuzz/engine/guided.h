/** For a target with coverage: takes values from its comparisons, and from libFuzzer's mutator. */
#pragma once

#include "fuzz/mutations/mutation.h"

/** Keeps the mutant's edits, since each may have got past one test in the target. */
void uwf_guided_mutate(const struct uwf_mutant *mutant);
