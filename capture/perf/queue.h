/**
 * Puts events in the order of their times. perf writes the buffers of the CPUs one after another,
 * in rounds, so a sample may come before the record of the mapping that it is in.
 */
#pragma once

#include "capture/perf/event.h"

struct uwf_perf_queued {
	struct uwf_perf_event *event;
	uint64_t time, arrival;
};

/** `{0}` is empty. */
struct uwf_perf_queue {
	/** Those from `next` to `ready_count` are in their final order. */
	struct uwf_perf_queued *items;
	size_t count, next, ready_count;
	uint64_t arrival_count, held_size;
	/** The latest time so far, and what that was when the last round ended. */
	uint64_t latest, settled;
};

void uwf_perf_queue_deinit(struct uwf_perf_queue *queue);

/** Takes ownership of @event. */
void uwf_perf_queue_add(struct uwf_perf_queue *queue, struct uwf_perf_event *event);

/** After the @last round, every event is ready. */
void uwf_perf_queue_end_round(struct uwf_perf_queue *queue, bool last);

/** The next event that nothing can still come before, or NULL. The caller frees it. */
struct uwf_perf_event *uwf_perf_queue_take(struct uwf_perf_queue *queue);
