/**
 * A streaming decoder from branch records to spans: see docs/reference/branch-traces.md. Events are
 * not in time order. For any input, each thread's events nest once they are sorted by time.
 */
#pragma once

#include "base/alloc.h"
#include "core/branch/branch.h"
#include "core/branch/spans/span.h"

struct uwf_branch_decoder;

/** The records' names must be from @names, to which the decoder adds its own. */
struct uwf_branch_decoder *uwf_branch_decoder_create(struct uwf_names *names,
						     struct uwf_span_sink sink);
void uwf_branch_decoder_destroy(struct uwf_branch_decoder *decoder);
UWF_DEFINE_AUTO(struct uwf_branch_decoder, uwf_branch_decoder_destroy)

void uwf_branch_decoder_feed(struct uwf_branch_decoder *decoder,
			     const struct uwf_branch_record *record);

/** Ends every open span, thread by thread in order of appearance. Feed nothing after it. */
void uwf_branch_decoder_finish(struct uwf_branch_decoder *decoder);

/** How many records were dated before their thread's previous one, or before the very first. */
uint64_t uwf_branch_decoder_backward_count(const struct uwf_branch_decoder *decoder);
