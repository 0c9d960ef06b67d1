/** Reads an rr trace's events into a `struct uwf_rr_trace`. */
#pragma once

#include "capture/rr/trace.h"

/**
 * Initializes @trace, which needs uwf_rr_trace_deinit() even after an error. A trace that ends
 * early is no error: see `trace->damage`.
 */
UWF_CHECKED struct uwf_error *uwf_rr_trace_load(struct uwf_rr_trace *trace, const char *path);

/** The same for the user's --rr TRACE, which must be whole. */
UWF_CHECKED struct uwf_error *uwf_rr_trace_open_for_replay(struct uwf_rr_trace *trace,
							   const char *path);
