/**
 * A result must not depend on what a case lacks. So each case is run twice, with a different fill
 * pattern in its uncaptured bytes and unknown registers, and the two results must agree.
 */
#pragma once

#include "core/result.h"

/** As pointers, one is not canonical and the other null, and they differ in half of their bits. */
extern const uint8_t uwf_fillers[2];

/** Whether two runs ended in the same way, apart from the address of a fault. */
bool uwf_results_agree(const struct uwf_result *left, const struct uwf_result *right);

/** Takes the results of both fillers. Gives the one that they support, or else `incomplete`. */
struct uwf_result uwf_results_combine(struct uwf_result pair[2]);

/** Runs the case once, with filler number @filler_index and the full limits, in a new process. */
typedef struct uwf_error *uwf_fresh_run(void *context, unsigned filler_index,
					struct uwf_result *result_out);

/** The same from fresh runs. It drops a fault's address if that differs between processes. */
UWF_CHECKED struct uwf_error *uwf_confirm(uwf_fresh_run *run, void *context,
					  struct uwf_result *result_out);

/**
 * Whether two targets gave different frames, and the index of the first. Where one was cut short as
 * `incomplete`, its missing frames are no difference.
 */
bool uwf_results_frames_differ(const struct uwf_result *left, const struct uwf_result *right,
			       size_t *index_out);
