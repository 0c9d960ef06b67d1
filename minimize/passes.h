/** The steps of minimizing, in the order in which they run. Each leaves its gain in `best`. */
#pragma once

#include "minimize/reducer.h"

/** For a branch trace, in place of the others: fewest records or packets, edits and code. */
void uwf_shrink_trace(struct uwf_reducer *reducer);

void uwf_drop_edits(struct uwf_reducer *reducer);

/** Fewest edits, then simplest values. */
void uwf_shrink_edits(struct uwf_reducer *reducer);

/** Drops the captured memory and the extended state that the failure does not depend on. */
void uwf_shrink_memory(struct uwf_reducer *reducer);

/** Keeps only the module pages that the target reads, and the symbols that explain the failure. */
void uwf_shrink_modules(struct uwf_reducer *reducer);

/** Makes registers and the siginfo unknown, and overwrites the idle parts of what stays. */
void uwf_shrink_context(struct uwf_reducer *reducer);

/** Overwrites the memory that has to be there, but whose value does not matter. */
void uwf_shrink_values(struct uwf_reducer *reducer);
