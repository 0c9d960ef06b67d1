/**
 * Runs a campaign on several cores. Each job is a forked process with a fuzzer and a judge of its
 * own, so that one which confirms a hang holds up no other. Only the parent saves findings.
 */
#pragma once

#include "fuzz/options.h"
#include "fuzz/output/findings.h"

/** One job's part of a campaign. */
struct uwf_job {
	uint64_t index, count;
	/** 0 is no limit. */
	uint64_t runs;
	/** Set by the parent. */
	volatile bool stop;
	struct uwf_campaign_stats stats;
};

struct uwf_jobs {
	const struct uwf_campaign_options *options;
	struct uwf_findings *findings;
	struct uwf_campaign_stats *stats;
	/**
	 * Called in each job's process, in which `findings` forwards to the parent. It appends
	 * libFuzzer's output to @log.
	 */
	struct uwf_error *(*work)(void *context, struct uwf_job *job, struct uwf_bytes *log);
	void *context;
};

/** Appends the logs of all to @log. The first job that fails ends the others. */
UWF_CHECKED struct uwf_error *uwf_jobs_run(const struct uwf_jobs *jobs, struct uwf_bytes *log);

/** Adds the counts of @part. Its time and its findings are not counts that add up. */
void uwf_campaign_stats_add(struct uwf_campaign_stats *sum, const struct uwf_campaign_stats *part);
