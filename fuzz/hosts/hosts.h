/**
 * Runs a campaign as one shard for each of several hosts. GNU parallel ships the files, places the
 * shards, and gives that of a lost host to another.
 */
#pragma once

#include "fuzz/options.h"
#include "fuzz/output/findings.h"

/** A shard that no host could finish goes to the observer as a problem. */
UWF_CHECKED struct uwf_error *uwf_hosts_run(const struct uwf_campaign_options *options,
					    struct uwf_findings *findings,
					    struct uwf_campaign_stats *stats);
