/** What libFuzzer learns from a run of a target that has no coverage instrumentation. */
#pragma once

#include "core/result.h"

/** Reports how deep the walk got and how it ended. @result is NULL for a useless run. */
void uwf_feedback_give(const struct uwf_snapshot *snapshot, const struct uwf_result *result);
