/** Goes through the events of an rr trace. */
#pragma once

#include "corpus/capture/rr_trace.h"

/** Fills in a trace that has only its path. Damage goes to `trace->damage`, not to the result. */
UWF_CHECKED struct uwf_error *uwf_rr_events_read(struct uwf_rr_trace *trace);

/** Reads a handled signal's frame from the 'data' stream into @bytes, which @frame_out points into.
 */
bool uwf_rr_events_read_frame(const struct uwf_rr_signal *signal, const struct uwf_arch *arch,
			      struct uwf_rr_stream *data, struct uwf_bytes *bytes,
			      struct uwf_signal_frame *frame_out);
