/** Chooses the signals that a campaign in place takes as its bases. */
#pragma once

#include "fuzz/campaign.h"

/** Set `argv` or `pid`, unless the runner's spec names an rr trace. */
struct uwf_in_place_options {
	char *const *argv;
	uint64_t pid;
	/** Bit N - 1 stands for signal N. 0 is all but the fatal ones. */
	uint64_t signals;
	/** 0 chooses a count that suits the campaign's length. */
	uint64_t max_count;
	double after_seconds;
};

/** Fails if no signal reached a handler. @end_out is set even then. */
UWF_CHECKED struct uwf_error *uwf_in_place_offer_bases(const struct uwf_campaign_options *campaign,
						       const struct uwf_in_place_options *options,
						       struct uwf_bases *bases,
						       struct uwf_program_end *end_out);
