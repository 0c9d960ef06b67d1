/** Mutations of a branch trace's records, or of its Intel PT packets. */
#pragma once

#include "base/random.h"
#include "core/branch/trace.h"
#include "core/edit.h"

struct uwf_trace_mutant {
	const struct uwf_trace *trace;
	struct uwf_edits *edits;
	struct uwf_random *random;
	bool as_packets, may_corrupt;
};

/** Adds an edit or two. It mostly cuts a long trace to a short stretch too, which runs faster. */
void uwf_trace_mutate(const struct uwf_trace_mutant *mutant);
