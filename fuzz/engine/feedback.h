/** What libFuzzer learns from a run of a target that has no coverage instrumentation. */
#pragma once

#include "replay/worker/current.h"

/** Marks how deep the walk got, and how and where it ended. @outcome is NULL if it taught nothing.
 */
void uwf_feedback_give(const struct uwf_snapshot *snapshot, const struct uwf_outcome *outcome);
