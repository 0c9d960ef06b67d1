/** What libFuzzer learns from a run, besides the counters of an instrumented target. */
#pragma once

#include "core/result.h"

/** Reports how deep the walk got and how it ended. @result is NULL for a useless run. */
void uwf_feedback_give(const struct uwf_snapshot *snapshot, const struct uwf_result *result);

/** Makes libFuzzer keep the input, which has reached @count blocks that will not report again. */
void uwf_feedback_give_blocks(size_t count);
