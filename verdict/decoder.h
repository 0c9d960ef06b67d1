/** Compares what a decoder of branch traces has reported with its trace. */
#pragma once

#include "core/branch/edited.h"
#include "core/branch/edited_packets.h"
#include "verdict/observation.h"
#include "verdict/span_nesting.h"

/** What the decoder has said in this run. */
struct uwf_decoder_reports {
	struct uwf_names names;
	struct uwf_span_checker spans;
	UWF_VECTOR(struct uwf_packet_branch) branches;
};

/**
 * Both set `misdecoded` and `detail` of @seen. Where all is well, its site key still tells runs of
 * different shapes apart, as feedback for the fuzzer.
 */
void uwf_spans_compare(struct uwf_observation *seen, struct uwf_decoder_reports *reports,
		       const struct uwf_edited_trace *records, bool has_threads);
void uwf_branches_compare(struct uwf_observation *seen, const struct uwf_decoder_reports *reports,
			  const struct uwf_edited_packets *packets);
