/** The target's own call stack at a failure, found with a private copy of libgcc's unwinder. */
#pragma once

#include "core/result.h"

enum { UWF_SITES_MAX = 24 };

/** Walks end at @entry, the target's caller. *@armed is cleared during a walk. */
void uwf_sites_init(void (*entry)(void), volatile bool *armed);

void uwf_sites_forget(void);

/**
 * From a signal handler, walks the code that the signal interrupted. This may itself fault, and
 * then keeps what it has.
 */
void uwf_sites_collect_interrupted(void);

/** Walks from the caller. It does that from a trap, so as to use none of the target's stack. */
void uwf_sites_collect(void);

/** For the handler of SIGTRAP: does the work if the trap is that one, and says whether it was. */
bool uwf_sites_take_trap(void);

/** Drops the frames inside the largest one, which is to blame for a stack that overflows. */
void uwf_sites_start_at_largest(void);

/** Omits the worker's frames. The strings are the loader's. Allocates nothing. */
size_t uwf_sites_resolve(struct uwf_site sites[UWF_SITES_MAX]);
