/** The steps of minimizing, in the order in which they run. Each leaves its gain in `best`. */
#pragma once

#include "minimize/trial.h"

/** Fewest edits, then simplest values. */
void uwf_shrink_edits(struct uwf_trials *trials);

/** Drops the captured memory and the extended state that the failure does not depend on. */
void uwf_shrink_memory(struct uwf_trials *trials);

/** Keeps only the module pages that the target reads, and the symbols that explain the failure. */
void uwf_shrink_modules(struct uwf_trials *trials);
