/** The steps of minimizing, in the order in which they run. Each leaves its gain in `best`. */
#pragma once

#include "minimize/reducer.h"

/** For a branch trace, in place of the others: fewest records or packets, edits and code. */
void uwf_shrink_trace(struct uwf_reducer *reducer);

void uwf_drop_edits(struct uwf_reducer *reducer);

/** Fewest edits, then simplest values. */
void uwf_shrink_edits(struct uwf_reducer *reducer);

/**
 * For a handler that runs in place, which may touch hundreds of pages of a large runtime: keeps
 * those pages at one stroke, and sets `cuts_max` to suit what an attempt costs then. Returns
 * whether it applies, and so has done the work of uwf_shrink_modules().
 */
bool uwf_shrink_to_touched(struct uwf_reducer *reducer);

/** Drops the captured memory and the extended state that the failure does not depend on. */
void uwf_shrink_memory(struct uwf_reducer *reducer);

/** Keeps only the module pages that the target reads, and the symbols that explain the failure. */
void uwf_shrink_modules(struct uwf_reducer *reducer);
/** The same, given the addresses of @addr_count pages that it is known to read. */
void uwf_shrink_modules_from(struct uwf_reducer *reducer, const uint64_t *addrs, size_t addr_count);

/** The same, but a module stays whole if a register or a captured word points at its code. */
void uwf_shrink_idle_modules(struct uwf_reducer *reducer);

/** Makes registers and the siginfo unknown, and overwrites the idle parts of what stays. */
void uwf_shrink_context(struct uwf_reducer *reducer);

/** Overwrites the memory that has to be there, but whose value does not matter. */
void uwf_shrink_values(struct uwf_reducer *reducer);
