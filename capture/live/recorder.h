/** Takes snapshots of a live program, at its signals, at a fixed rate or at each step. */
#pragma once

#include "capture/capture.h"
#include "capture/live/options.h"

/**
 * Runs until every traced process has ended, or until the capture is done, which lets them go.
 * Saves what it has taken, even when it then returns an error.
 */
UWF_CHECKED struct uwf_error *uwf_record_program(struct uwf_capture *capture,
						 const struct uwf_record_options *options,
						 struct uwf_program_end *end_out);
