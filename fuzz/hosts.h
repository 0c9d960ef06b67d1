/**
 * Runs a campaign as one shard for each of several hosts. GNU parallel ships the files, places the
 * shards, and gives that of a lost host to another.
 */
#pragma once

#include "fuzz/harvest.h"
#include "fuzz/host_list.h"

struct uwf_hosts {
	struct uwf_host_list list;
	/** The campaign's CASE operands, and the corpus for when they are ids or there are none. */
	char *const *cases;
	size_t case_count;
	const char *corpus_path;
};

/** A shard that no host could finish goes to the observer as a problem. */
UWF_CHECKED struct uwf_error *uwf_hosts_run(const struct uwf_campaign_options *options,
					    struct uwf_runner *judge, struct uwf_findings *findings,
					    struct uwf_campaign_stats *stats);
