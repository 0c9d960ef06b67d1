#include "core/branch/spans/timeline.h"

#include "base/range.h"

#include <stdlib.h>

/** Keeps memory bounded when the clock stands still. */
enum { BATCH_MAX_COUNT = 1 << 16 };

static void drop(struct uwf_timeline_entry *entries, size_t count)
{
	UWF_EACH(entry, entries, count)
		uwf_name_release(entry->name);
	free(entries);
}

void uwf_timeline_deinit(struct uwf_timeline *timeline)
{
	drop(timeline->batch.items, timeline->batch.count);
	drop(timeline->front.items, timeline->front.count);
	drop(timeline->back.items, timeline->back.count);
}

void uwf_timeline_emit(const struct uwf_timeline *timeline, struct uwf_timeline_entry entry)
{
	struct uwf_span_event event = {
		.ns = entry.ns,
		.name = entry.name,
		.pid = timeline->pid,
		.tid = timeline->tid,
		.edge = entry.mark == UWF_TIMELINE_END ? UWF_SPAN_END : UWF_SPAN_BEGIN,
		.inferred = entry.mark == UWF_TIMELINE_INFERRED_BEGIN,
	};
	timeline->sink->event(timeline->sink->context, &event);
	if (entry.mark == UWF_TIMELINE_INSTANT) {
		event.edge = UWF_SPAN_END;
		timeline->sink->event(timeline->sink->context, &event);
	}
}

static void emit_and_forget(const struct uwf_timeline *timeline, struct uwf_timeline_entry entry)
{
	uwf_timeline_emit(timeline, entry);
	uwf_name_release(entry.name);
}

static void hold(struct uwf_timeline *timeline, struct uwf_timeline_entry entry, bool in_front)
{
	timeline->latest_held_ns = uwf_max(timeline->latest_held_ns, entry.ns);
	if (in_front)
		*UWF_VECTOR_PUSH(timeline->front) = entry;
	else
		*UWF_VECTOR_PUSH(timeline->back) = entry;
}

static bool takes_time(struct uwf_timeline_entry entry)
{
	return entry.mark == UWF_TIMELINE_BEGIN || entry.mark == UWF_TIMELINE_INFERRED_BEGIN;
}

void uwf_timeline_release(struct uwf_timeline *timeline, uint64_t ns)
{
	uint64_t cursor = timeline->batch_ns;
	for (size_t i = 0; i < timeline->batch.count; i++) {
		struct uwf_timeline_entry entry = timeline->batch.items[i];
		if (entry.mark == UWF_TIMELINE_INSTANT) {
			hold(timeline, entry, true);
			continue;
		}
		entry.ns = cursor;
		if (takes_time(entry))
			cursor += (ns - cursor) / timeline->batch_begin_count--;
		if (entry.ns == timeline->origin_ns)
			hold(timeline, entry, false);
		else
			emit_and_forget(timeline, entry);
	}
	timeline->batch.count = 0;
	timeline->batch_ns = ns;
}

void uwf_timeline_queue(struct uwf_timeline *timeline, struct uwf_timeline_entry entry)
{
	if (entry.ns != timeline->batch_ns || timeline->batch.count == BATCH_MAX_COUNT)
		uwf_timeline_release(timeline, entry.ns);
	uwf_name_hold(entry.name);
	timeline->batch_begin_count += takes_time(entry);
	*UWF_VECTOR_PUSH(timeline->batch) = entry;
}

void uwf_timeline_backdate(struct uwf_timeline *timeline, struct uwf_timeline_entry entry)
{
	uwf_name_hold(entry.name);
	hold(timeline, entry, true);
}

bool uwf_timeline_holds_since(const struct uwf_timeline *timeline, uint64_t ns)
{
	return (timeline->front.count || timeline->back.count) && timeline->latest_held_ns >= ns;
}

void uwf_timeline_emit_held(struct uwf_timeline *timeline)
{
	while (timeline->front.count)
		emit_and_forget(timeline, timeline->front.items[--timeline->front.count]);
	for (size_t i = 0; i < timeline->back.count; i++)
		emit_and_forget(timeline, timeline->back.items[i]);
	timeline->back.count = 0;
	timeline->latest_held_ns = 0;
}
