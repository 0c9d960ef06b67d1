/** The edits that are outside the signal's context: a lock that is held, a library that is gone. */
#pragma once

#include "replay/in_place/copy/run.h"

/** Call it once the run's pages are committed. It may end the run. */
void uwf_surroundings_arrange(struct uwf_handler_run *run);

/** Whether the function of libc at @addr takes a lock that the interrupted code holds. */
bool uwf_surroundings_block(const struct uwf_handler_run *run, uint64_t addr);

/**
 * Whether @fault is on the code or the variables of a library that an edit took away. The handler
 * is then a user of that library, and a correct program would not have unloaded it.
 */
bool uwf_surroundings_are_needed(const struct uwf_handler_run *run, struct uwf_fault fault);
