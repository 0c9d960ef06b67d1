#include "core/branch/edited.h"
#include "minimize/passes.h"
#include "replay/input_kind.h"

// A failure that needs a thousand open calls would take an attempt for each, many times over.
enum { ATTEMPTS_MAX = 20000, SLOW_ATTEMPTS_MAX = 128, EVERY_RANGE_MAX_COUNT = 24 };

enum part { RECORDS, PACKETS };

static size_t count_of(const struct uwf_reducer *reducer, enum part part)
{
	const struct uwf_trace *trace = reducer->best->snapshot->trace;
	return part == RECORDS ? trace->items.count : trace->packets.count;
}

static bool may_go_on(const struct uwf_reducer *reducer)
{
	return !reducer->err && !reducer->observer->interrupted() &&
	       reducer->count < (uwf_reducer_are_slow(reducer) ? SLOW_ATTEMPTS_MAX : ATTEMPTS_MAX);
}

static uint64_t renumber(uint64_t index, struct uwf_range hole)
{
	return index <= hole.start ? index : uwf_max(index, uwf_range_end(hole)) - hole.size;
}

/** Keeps each edit at its record or packet. One whose own is gone moves on to the next. */
static void move_edits(struct uwf_edits *edits, enum part part, struct uwf_range hole)
{
	UWF_EACH(edit, edits->items, edits->count) {
		if (uwf_edit_is_of_packets(edit) != (part == PACKETS))
			continue;
		uint64_t first = edit->where + (edit->kind == UWF_EDIT_FREEZE);
		if (uwf_edit_has_extent(edit))
			edit->value = renumber(first + uwf_min(edit->value, UINT32_MAX), hole) -
				      renumber(first, hole);
		edit->where = renumber(edit->where, hole);
	}
}

static bool try_without(struct uwf_reducer *reducer, enum part part, struct uwf_range hole)
{
	if (!hole.size)
		return false;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	UWF_AUTO(uwf_trace_unrefp) struct uwf_trace *whole = snapshot->trace;
	const struct uwf_range none = {0};
	snapshot->trace = uwf_trace_without(whole, part == RECORDS ? hole : none);
	uwf_packets_copy_without(&whole->packets, part == PACKETS ? hole : none,
				 &snapshot->trace->packets);
	struct uwf_case *candidate = uwf_reducer_with_snapshot(reducer, snapshot);
	move_edits(&candidate->edits, part, hole);
	return uwf_reducer_try(reducer, candidate);
}

static void drop_outside_window(struct uwf_reducer *reducer, enum part part)
{
	size_t count = count_of(reducer, part);
	struct uwf_range window =
		uwf_edits_window(&reducer->best->edits,
				 part == RECORDS ? UWF_EDIT_WINDOW : UWF_EDIT_PT_WINDOW, count);
	try_without(reducer, part, uwf_range_between(uwf_range_end(window), count));
	try_without(reducer, part, (struct uwf_range){0, window.start});
}

/** Only whole segments at either end can go and leave the true branches known. */
static void drop_segments(struct uwf_reducer *reducer)
{
	for (size_t step = reducer->best->snapshot->trace->packets.segments.count / 2;
	     step && may_go_on(reducer);) {
		const struct uwf_packets *packets = &reducer->best->snapshot->trace->packets;
		const struct uwf_packet_segment *segments = packets->segments.items;
		size_t count = packets->segments.count;
		if (step >= count ||
		    (!try_without(reducer, PACKETS,
				  uwf_range_between(segments[count - step].first_packet,
						    packets->count)) &&
		     !try_without(reducer, PACKETS,
				  (struct uwf_range){0, segments[step].first_packet})))
			step /= 2;
	}
}

/** Tries to do without @size at a time, at every @stride-th place from the end. */
static void sweep(struct uwf_reducer *reducer, enum part part, size_t size, size_t stride)
{
	for (size_t end = count_of(reducer, part); end && may_go_on(reducer);) {
		struct uwf_range hole = uwf_range_between(end - uwf_min(end, size), end);
		end = try_without(reducer, part, hole) ? hole.start : end - uwf_min(end, stride);
	}
}

static void drop_ranges(struct uwf_reducer *reducer, enum part part)
{
	for (size_t size = count_of(reducer, part); size > 1;) {
		size = (uwf_min(size, count_of(reducer, part)) + 1) / 2;
		sweep(reducer, part, size, size);
	}
	// A call may be able to go only together with its return.
	for (size_t size = 2; size < count_of(reducer, part); size++)
		if (size <= 4 || count_of(reducer, part) <= EVERY_RANGE_MAX_COUNT)
			sweep(reducer, part, size, 1);
}

static void shorten_edits(struct uwf_reducer *reducer)
{
	for (size_t i = 0; i < reducer->best->edits.count; i++) {
		for (bool is_shorter = true; is_shorter && may_go_on(reducer);) {
			const struct uwf_edit *edit = &reducer->best->edits.items[i];
			if (edit->value < 2 ||
			    (!uwf_edit_has_extent(edit) && edit->kind != UWF_EDIT_REWIND))
				break;
			struct uwf_case *candidate = uwf_case_derive(reducer->best);
			candidate->edits.items[i].value /= 2;
			is_shorter = uwf_reducer_try(reducer, candidate);
		}
	}
}

/** Without its code any decoder gives the wrong branches, so the case must first forget those. */
static void drop_code(struct uwf_reducer *reducer)
{
	const struct uwf_trace *trace = reducer->best->snapshot->trace;
	if (trace->packets.segments.count) {
		struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
		uwf_trace_unref(snapshot->trace);
		snapshot->trace = uwf_trace_without(trace, (struct uwf_range){0});
		struct uwf_packets *packets = &snapshot->trace->packets;
		uwf_packets_copy_without(&trace->packets, (struct uwf_range){0}, packets);
		packets->segments.count = packets->branches.count = 0;
		if (!uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, snapshot)))
			return;
	}
	uwf_shrink_memory(reducer);
}

void uwf_shrink_trace(struct uwf_reducer *reducer)
{
	bool reads_packets = uwf_runner_target(reducer->runner)->flags & UWF_TARGET_READS_PACKETS;
	enum part part = reads_packets ? PACKETS : RECORDS,
		  other = reads_packets ? RECORDS : PACKETS;
	bool was_edited = reducer->best->edits.count;
	try_without(reducer, other, (struct uwf_range){0, count_of(reducer, other)});
	drop_outside_window(reducer, part);
	for (size_t count = SIZE_MAX;
	     count != count_of(reducer, part) + reducer->best->edits.count && may_go_on(reducer);) {
		count = count_of(reducer, part) + reducer->best->edits.count;
		uwf_drop_edits(reducer);
		if (reads_packets)
			drop_segments(reducer);
		drop_ranges(reducer, part);
		shorten_edits(reducer);
	}
	drop_code(reducer);
	if (!was_edited || reducer->best->edits.count)
		return;
	// Keep the grade honest: a failure that needs missing records is not `recorded`.
	struct uwf_case *candidate = uwf_case_derive(reducer->best);
	uwf_edits_put(&candidate->edits,
		      (struct uwf_edit){reads_packets ? UWF_EDIT_PT_WINDOW : UWF_EDIT_WINDOW,
					UWF_CLASS_LOST_TRACE, .value = count_of(reducer, part)});
	uwf_reducer_try(reducer, candidate);
}
