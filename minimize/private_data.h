/** Takes out of a case what could be text of the program's, such as its environment or arguments.
 */
#pragma once

#include "minimize/reducer.h"

/**
 * Overwrites each word of memory, of the registers and vector registers, and of the signal's value,
 * that is neither an address nor a small number. Nothing becomes uncaptured, so a walk goes as far
 * as before. Returns how many such words are left, since the failure needs them or attempts ran
 * out.
 */
size_t uwf_overwrite_private_words(struct uwf_reducer *reducer);

/** Renames the mapped files that hold no code, whose paths often come from an argument. */
void uwf_drop_private_paths(struct uwf_reducer *reducer);
