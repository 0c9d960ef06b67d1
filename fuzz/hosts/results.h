/** Takes in what a shard on another host sent back. */
#pragma once

#include "fuzz/options.h"
#include "fuzz/output/findings.h"

struct uwf_shard_results {
	const struct uwf_campaign_options *options;
	struct uwf_findings *findings;
	struct uwf_campaign_stats *stats;
};

/**
 * Unpacks the @archive that scripts/hosts/shard wrote into a new folder beside it. Adds its
 * findings, its inputs and its counts to the campaign's.
 */
UWF_CHECKED struct uwf_error *uwf_shard_results_add(const struct uwf_shard_results *results,
						    const char *archive);
