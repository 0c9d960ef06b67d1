/** What libFuzzer learns from a run of a target that has no coverage instrumentation. */
#pragma once

#include "core/result.h"

/** Marks how deep the walk got, and how and where it ended. @result is NULL if it taught nothing.
 */
void uwf_feedback_give(const struct uwf_snapshot *snapshot, const struct uwf_result *result);
