/** The target's own call stack at a failure, found with a private copy of libgcc's unwinder. */
#pragma once

#include "core/result.h"

enum { UWF_SITES_MAX = 24 };

/** @entry is the function that calls the target: the walk ends there. Forgets the last stack. */
void uwf_sites_reset(void (*entry)(void));

/**
 * Walks from the caller. With @in_handler, starts at the code that the signal interrupted. This may
 * itself fault, and then keeps what it has.
 */
void uwf_sites_collect(bool in_handler);

/** Leaves out the worker's own frames. The strings belong to the dynamic loader. Allocates nothing.
 */
size_t uwf_sites_resolve(struct uwf_site sites[UWF_SITES_MAX]);
