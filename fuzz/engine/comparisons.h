/**
 * The latest operands of each comparison with a constant in an instrumented target. libFuzzer keeps
 * only those of 4 and 8 bytes, and an unwinder mostly compares single bytes of code and of tables.
 */
#pragma once

#include "base/random.h"
#include "fuzz/coverage/shared.h"
#include "replay/worker/hooks/imports.h"

#include <stddef.h>

/** These note the operands and go on to libFuzzer's own. */
extern const struct uwf_hook uwf_comparison_hooks[];

/** Returns false if the target has made none. */
bool uwf_comparisons_pick(struct uwf_random *random, struct uwf_operands *comparison_out);
