/** A snapshot's true call stack, as `show` gives it. */
#pragma once

#include "core/snapshot.h"

#include <jansson.h>

/** Prints nothing if it is not known. */
void uwf_true_stack_print(const struct uwf_snapshot *snapshot);

/** A list of frames as `replay` gives them, with `sp` and `interrupted`. Null if it is not known.
 */
json_t *uwf_true_stack_json(const struct uwf_snapshot *snapshot);
