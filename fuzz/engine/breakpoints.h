/** The fuzzer's side of fuzz/coverage/: it passes each hit to the campaign, which does the rest. */
#pragma once

#include "fuzz/coverage/shared.h"

/** Has the target that is loaded here planted, if the campaign keeps breakpoints. */
void uwf_breakpoints_start(struct uwf_control *control);

/** Returns when the campaign has done it. A run in progress is not charged for the time. */
void uwf_breakpoints_request(struct uwf_control *control, enum uwf_breakpoint_request request);

/** Call it after each case. It gives @input to the comparisons that its run was the first to make.
 */
void uwf_breakpoints_note_run(struct uwf_shared_coverage *shared_coverage,
			      const struct uwf_snapshot *base, const struct uwf_input *input);

/** Runs the target once, and returns a hash of what it did. */
typedef uint64_t uwf_trial(void *context);

/** Turns coverage off, and returns true, if @trial is repeatable but differs with breakpoints. */
bool uwf_breakpoints_disturb(struct uwf_control *control, uwf_trial *trial, void *context);
