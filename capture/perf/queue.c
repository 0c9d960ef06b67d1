#include "capture/perf/queue.h"

#include <stdlib.h>
#include <string.h>

// Bounds the memory that a file with few or no rounds can take.
enum { HELD_MAX_SIZE = 256 << 20, EVENT_OVERHEAD_SIZE = 512 };

void uwf_perf_queue_deinit(struct uwf_perf_queue *queue)
{
	for (size_t i = queue->next; i < queue->count; i++)
		free(queue->items[i].event);
	free(queue->items);
}

static int compare(const void *left_item, const void *right_item)
{
	const struct uwf_perf_queued *left = left_item, *right = right_item;
	return left->time != right->time ? uwf_order(left->time, right->time)
					 : uwf_order(left->arrival, right->arrival);
}

static void sort(struct uwf_perf_queue *queue)
{
	queue->count -= queue->next;
	if (queue->next)
		memmove(queue->items, queue->items + queue->next,
			queue->count * sizeof(*queue->items));
	queue->next = queue->ready_count = 0;
	UWF_SORT(queue->items, queue->count, compare);
}

static uint64_t size_of(const struct uwf_perf_event *event)
{
	return EVENT_OVERHEAD_SIZE +
	       (event->kind == UWF_PERF_SAMPLE ? event->sample.stack.size : 0);
}

void uwf_perf_queue_add(struct uwf_perf_queue *queue, struct uwf_perf_event *event)
{
	*UWF_APPEND(queue->items, queue->count) =
		(struct uwf_perf_queued){event, event->time, queue->arrival_count++};
	queue->latest = uwf_max(queue->latest, event->time);
	queue->held_size += size_of(event);
	if (queue->held_size > HELD_MAX_SIZE) {
		sort(queue);
		queue->ready_count = queue->count / 2;
	}
}

void uwf_perf_queue_end_round(struct uwf_perf_queue *queue, bool last)
{
	// Every buffer has been emptied once since the previous round ended.
	sort(queue);
	while (queue->ready_count < queue->count &&
	       (last || queue->items[queue->ready_count].time <= queue->settled))
		queue->ready_count++;
	queue->settled = queue->latest;
}

struct uwf_perf_event *uwf_perf_queue_take(struct uwf_perf_queue *queue)
{
	if (queue->next == queue->ready_count)
		return NULL;
	struct uwf_perf_event *event = queue->items[queue->next++].event;
	queue->held_size -= size_of(event);
	return event;
}
