/** Fuzzes a target: keeps a libFuzzer worker going, confirms its failures and saves them. */
#pragma once

#include "core/observer.h"
#include "fuzz/bases.h"
#include "replay/targets.h"

struct uwf_campaign_stats {
	uint64_t execs, finding_count;
	/** libFuzzer's count of features, its "ft". Of several jobs or hosts, the highest. */
	uint64_t coverage;
	/** Of the quick runs, before any was confirmed. */
	uint64_t verdict_counts[UWF_VERDICT_COUNT];
	double seconds, mean_frames;
};

struct uwf_campaign_options {
	struct uwf_target_spec target;
	/** Where findings go. libFuzzer's own files go to `.campaign` inside it. */
	const char *folder;
	uint64_t seed;
	/** Whichever comes first ends the campaign. 0 is no limit. */
	uint64_t runs;
	double seconds;
	/** Whether corrupt edits may run. If not, the bases run without theirs. */
	bool corrupt;
	char *const *libfuzzer_flags;
	size_t libfuzzer_flag_count;

	const struct uwf_observer *observer;
	/** Called many times a second. */
	void (*on_progress)(const struct uwf_campaign_options *options,
			    const struct uwf_campaign_stats *stats);
	/**
	 * Called once for each signature, when its file is on disk. For a corrupt finding that is
	 * at the end, since a plausible one may yet take its place.
	 */
	void (*on_finding)(void *context, const char *path, const struct uwf_case *kase);
	void *context;
};

/** @bases is finished, and not empty. @stats is filled in even on failure. */
UWF_CHECKED struct uwf_error *uwf_campaign_run(const struct uwf_campaign_options *options,
					       const struct uwf_bases *bases,
					       struct uwf_campaign_stats *stats);
