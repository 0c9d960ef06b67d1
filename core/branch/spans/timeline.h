/**
 * Dates one thread's span events and puts them out. Events that share a timestamp wait in a batch,
 * to be spread up to the next one. Backdated events wait in a held list, outermost first.
 *
 * Callers pass times that never decrease. Each function holds the names that it keeps.
 */
#pragma once

#include "core/branch/spans/span.h"
#include "core/branch/vector.h"

struct uwf_timeline_entry {
	uint64_t ns;
	struct uwf_name *name;
	enum uwf_timeline_mark {
		UWF_TIMELINE_BEGIN,
		UWF_TIMELINE_INFERRED_BEGIN,
		UWF_TIMELINE_END,
		/** A span of no length, which is not spread. */
		UWF_TIMELINE_INSTANT,
	} mark;
};

/** Set the first three members, and leave the rest zero. */
struct uwf_timeline {
	const struct uwf_span_sink *sink;
	int32_t pid, tid;

	uint64_t batch_ns;
	size_t batch_begin_count;
	/** The held list is `front` in reverse, then `back`. */
	UWF_VECTOR(struct uwf_timeline_entry) batch, front, back;
	uint64_t latest_held_ns;
	/** Events at this time are held too, so that one backdated to it can still precede them. */
	uint64_t origin_ns;
};

/** Drops what has not been put out. */
void uwf_timeline_deinit(struct uwf_timeline *timeline);

void uwf_timeline_emit(const struct uwf_timeline *timeline, struct uwf_timeline_entry entry);

/** Adds @entry to the batch, after releasing the batch if its time is another. */
void uwf_timeline_queue(struct uwf_timeline *timeline, struct uwf_timeline_entry entry);

/** Spreads the batch from its own time up to @ns. */
void uwf_timeline_release(struct uwf_timeline *timeline, uint64_t ns);

/** Holds a BEGIN that encloses everything since its time, which is or was the origin. */
void uwf_timeline_backdate(struct uwf_timeline *timeline, struct uwf_timeline_entry entry);

/** Whether an event at or after @ns is held, so that backdating would reorder events. */
bool uwf_timeline_holds_since(const struct uwf_timeline *timeline, uint64_t ns);

void uwf_timeline_emit_held(struct uwf_timeline *timeline);
