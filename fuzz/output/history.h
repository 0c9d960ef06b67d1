/**
 * How one campaign went, for reports. Each campaign has a file of its own under its folder, so
 * folders merge by directory union. docs/reference/formats.md specifies the file.
 */
#pragma once

#include "base/file.h"
#include "fuzz/output/reached.h"
#include "verdict/tested.h"

enum uwf_ending {
	/** It is still running, or was killed. */
	UWF_ENDING_NONE,
	UWF_ENDING_FINISHED,
	UWF_ENDING_INTERRUPTED,
	UWF_ENDING_FAILED,
	UWF_ENDING_COUNT,
};

struct uwf_history_sample {
	/** Since the campaign started. */
	double seconds;
	uint64_t execs, coverage;
};

/** When a campaign first met a cause, and the signature of its finding. */
struct uwf_history_sighting {
	char *signature;
	double seconds;
};

struct uwf_history {
	/** Unique to the campaign. */
	char *name;
	/** The target's own name, as in signatures. */
	char *target;
	/** What -t, --library and --allow were, to be shown and never run. Each may be NULL. */
	char *target_argument, *library, *allowed_calls;
	uint64_t seed;
	/** In seconds since 1970. */
	double started;
	enum uwf_ending ending;
	/** Of the quick runs, before any was confirmed. */
	uint64_t verdict_counts[UWF_VERDICT_COUNT];
	/** All zero in a history from release 0.1.0. */
	struct uwf_tested tested;
	/** Empty unless the campaign had breakpoints, and came to its end. */
	struct uwf_reached reached;
	/** It ran, but could not have found anything. */
	bool tested_nothing;
	/** In order of time, and never empty. The last one has the totals. */
	struct uwf_history_sample *samples;
	size_t sample_count;
	struct uwf_history_sighting *sightings;
	size_t sighting_count;
};

/** Starts a history at the current time. The caller fills in the target. */
void uwf_history_init(struct uwf_history *history);
void uwf_history_deinit(struct uwf_history *history);

const char *uwf_ending_name(enum uwf_ending ending);

static inline const struct uwf_history_sample *uwf_history_last(const struct uwf_history *history)
{
	return &history->samples[history->sample_count - 1];
}

/** Cheap enough to call many times a second: a week leaves about 500 samples. */
void uwf_history_add_sample(struct uwf_history *history, struct uwf_history_sample sample);

/** Once for each finding. Several may have the same signature. */
void uwf_history_add_sighting(struct uwf_history *history, const char *signature, double seconds);

/** Writes or replaces its file under the campaign's @folder. */
UWF_CHECKED struct uwf_error *uwf_history_save(const struct uwf_history *history,
					       const char *folder);

/** Appends the paths of the history files under a campaign's @folder, which may have none. */
UWF_CHECKED struct uwf_error *uwf_history_list(const char *folder, struct uwf_strings *paths);
UWF_CHECKED struct uwf_error *uwf_history_load(const char *path, struct uwf_history *history_out);
