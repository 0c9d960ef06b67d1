/**
 * Replays a stream of cases on one or more targets. Cases go to the targets in batches, so that
 * none costs a process switch, and one batch runs while the last is reported and the next is read.
 */
#pragma once

#include "replay/case_filter.h"

enum { UWF_REPLAY_TARGETS_MAX = 8 };

/** What each of `count` targets made of one case. All of it is borrowed. */
struct uwf_replayed {
	const struct uwf_case *kase;
	/** The case's file, or NULL. */
	const char *path;
	size_t count;
	const struct uwf_target_spec *specs[UWF_REPLAY_TARGETS_MAX];
	const struct uwf_target_info *targets[UWF_REPLAY_TARGETS_MAX];
	const struct uwf_result *results[UWF_REPLAY_TARGETS_MAX];
	/** Whether any target failed, and whether two gave different frames. */
	bool has_failure, has_disagreement;
};

struct uwf_replay_stats {
	uint64_t case_count, disagreement_count, stack_peak_size;
	uint64_t verdict_counts[UWF_VERDICT_COUNT];
	struct uwf_case_filter filter;
};

struct uwf_replay_queue;

/** @report is called for each case, in order, after @stats has been updated. */
struct uwf_replay_queue *
uwf_replay_queue_create(size_t target_count, struct uwf_replay_stats *stats,
			void (*report)(void *context, const struct uwf_replayed *replayed),
			void *context);
void uwf_replay_queue_destroy(struct uwf_replay_queue *queue);
UWF_DEFINE_AUTO(struct uwf_replay_queue, uwf_replay_queue_destroy)

/** Sets target number @index for the cases that are added from now on. */
UWF_CHECKED struct uwf_error *uwf_replay_queue_set_target(struct uwf_replay_queue *queue,
							  size_t index,
							  const struct uwf_target_spec *spec);
/**
 * Takes @kase, which is dropped if no target reads its kind. One that has a @path is run and
 * reported at once, since a file brings its own copy of every module.
 */
UWF_CHECKED struct uwf_error *uwf_replay_queue_add(struct uwf_replay_queue *queue,
						   struct uwf_case *kase, const char *path);
/** From now on a failure is only a candidate, which the caller must confirm. */
void uwf_replay_queue_skip_confirming(struct uwf_replay_queue *queue);
/** The runner of target number @index. It may be used only while nothing is waiting. */
struct uwf_runner *uwf_replay_queue_runner(const struct uwf_replay_queue *queue, size_t index);

/** Runs and reports all that is waiting. */
UWF_CHECKED struct uwf_error *uwf_replay_queue_flush(struct uwf_replay_queue *queue);
