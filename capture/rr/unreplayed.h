/** Snapshots from an rr trace's files alone. They have all but the process's memory. */
#pragma once

#include "capture/capture.h"
#include "capture/rr/trace.h"

/** @wanted has a flag for each of the trace's signals. */
UWF_CHECKED struct uwf_error *uwf_rr_unreplayed_import(struct uwf_capture *capture,
						       const struct uwf_rr_trace *trace,
						       const bool *wanted);
