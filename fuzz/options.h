/** What a campaign is asked to do, and what it counts. */
#pragma once

#include "fuzz/hosts/list.h"
#include "fuzz/output/findings.h"
#include "fuzz/output/reached.h"
#include "replay/runner.h"
#include "verdict/tested.h"

struct uwf_campaign_stats {
	uint64_t execs, finding_count;
	/** Those of `execs` that were not a base as it is. */
	uint64_t mutated_count;
	/** Runs that only learn where to mutate a base. They are not among `execs`. */
	uint64_t probe_count;
	/** libFuzzer's count of features, its "ft". Of several jobs or hosts, the highest. */
	uint64_t coverage;
	/** Of the quick runs, before any was confirmed. */
	uint64_t verdict_counts[UWF_VERDICT_COUNT];
	struct uwf_tested tested;
	double seconds, mean_frames;
};

/** Which part of a campaign this is. The index counts from 0. `{0}` is a whole campaign. */
struct uwf_shard {
	uint64_t index, count;
};

struct uwf_hosts {
	struct uwf_host_list list;
	/** The campaign's CASE operands, and the corpus for when they are ids or there are none. */
	char *const *cases;
	size_t case_count;
	const char *corpus_path;
};

struct uwf_campaign_options {
	/** Its target is fuzzed, and it confirms the failures. */
	struct uwf_runner *runner;
	/** Where findings go, and what the campaign resumes from: see fuzz/output/layout.h. */
	const char *folder;
	uint64_t seed;
	/** Whichever comes first ends the campaign. 0 is no limit. */
	uint64_t runs;
	double seconds;
	/** How many cores to use, which share the runs. 0 is 1, and on each of `hosts` all. */
	uint64_t job_count;
	struct uwf_shard shard;
	/** If set, the fuzzing is done there and not here. */
	const struct uwf_hosts *hosts;
	/** Whether corrupt edits may run. If not, the bases run without theirs. */
	bool corrupt;
	/** What --mutations was, or NULL, and the same as in fuzz/classes.h. */
	const char *mutations;
	uint32_t off_classes;
	/** Gets the blocks that the campaign reaches. If it is NULL, the target gets no
	 * breakpoints. */
	struct uwf_reached *reached;
	char *const *libfuzzer_flags;
	size_t libfuzzer_flag_count;

	const struct uwf_observer *observer;
	/** Called many times a second. */
	void (*on_progress)(const struct uwf_campaign_options *options,
			    const struct uwf_campaign_stats *stats);
	/**
	 * These two are `report` and `meet` of struct uwf_findings, and may be NULL. The findings
	 * of earlier campaigns that still fail come first.
	 */
	void (*on_finding)(void *context, const struct uwf_kept_finding *kept,
			   const struct uwf_case *kase);
	void (*on_signature)(void *context, const struct uwf_result *failure);
	/** Called after the last finding, with all of them by rank. May be NULL. */
	void (*on_end)(void *context, const struct uwf_findings *findings);
	/** Called before any finding. May be NULL. */
	void (*on_start)(void *context);
	/** Called for a finding of an earlier campaign that does not fail so now. May be NULL. */
	void (*on_mended)(void *context, const char *signature);
	void *context;
};
