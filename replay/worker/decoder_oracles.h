/** The `wrong` verdict for decoders of branch traces. */
#pragma once

#include "core/branch/checker.h"
#include "core/branch/edited.h"
#include "core/branch/edited_packets.h"

/** What the decoder has said in this run. */
struct uwf_decoder_reports {
	struct uwf_names names;
	struct uwf_span_checker spans;
	UWF_VECTOR(struct uwf_packet_branch) branches;
};

/**
 * Both set the current run's verdict and its detail. For an `ok` one, the site key tells runs of
 * different shapes apart, as feedback for the fuzzer.
 */
void uwf_spans_judge(struct uwf_decoder_reports *reports, const struct uwf_edited_trace *records,
		     bool has_threads);
void uwf_branches_judge(const struct uwf_decoder_reports *reports,
			const struct uwf_edited_packets *packets);
