/** What libFuzzer learns from a run, besides the counters of an instrumented target. */
#pragma once

#include "core/result.h"

/** Reports how deep the walk got and how it ended. @result is NULL for a useless run. */
void uwf_feedback_give(const struct uwf_snapshot *snapshot, const struct uwf_result *result);

/** Makes libFuzzer keep the input, which has reached @count blocks that will not report again. */
void uwf_feedback_give_blocks(size_t count);

/** Whether the last few thousand runs have shown nothing that an earlier one had not. */
bool uwf_feedback_is_stale(void);

/** Gives again what was new since it was last stale. libFuzzer forgets that before each input. */
void uwf_feedback_repeat(void);
