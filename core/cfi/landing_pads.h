/** Reads a function's exception table, in the format that GCC and LLVM give every language. */
#pragma once

#include "core/cfi/fde.h"

/** Calls @visit for each place in the function at which an exception can land. May repeat one. */
void uwf_landing_pads_each(const struct uwf_snapshot *snapshot, const struct uwf_cfi *cfi,
			   void (*visit)(void *context, uint64_t addr), void *context);
