/** The one place that turns what was seen of a run into a verdict. */
#pragma once

#include "verdict/observation.h"

/** The moment at which the target's own call stack shows the failure. */
enum uwf_failure_moment {
	UWF_MOMENT_NONE,
	UWF_MOMENT_ENDING,
	UWF_MOMENT_UNSAFE_CALL,
	/** When it had the most on its stack. The largest frame then is the one at fault. */
	UWF_MOMENT_DEEPEST,
};

/**
 * @result_out borrows its strings and frames from @seen, and so needs no release. It has no sites:
 * the return value says which call stack the back end should take them from.
 */
enum uwf_failure_moment uwf_judge(struct uwf_observation *seen, struct uwf_result *result_out);
/** The same with a result that owns its strings and frames. */
enum uwf_failure_moment uwf_judge_copy(struct uwf_observation *seen, struct uwf_result *result_out);

/** The result of a run of which only the ending was seen. The caller releases it. */
struct uwf_result uwf_judge_ending(enum uwf_run_ending ending, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
