#include "core/branch/edited.h"
#include "minimize/passes.h"
#include "replay/diet.h"

// A failure that needs a thousand open calls would take an attempt for each, many times over.
enum { ATTEMPTS_MAX = 20000, SLOW_ATTEMPTS_MAX = 128, EVERY_RANGE_MAX_COUNT = 24 };

enum part { RECORDS, PACKETS };

static size_t count_of(const struct uwf_trials *trials, enum part part)
{
	const struct uwf_trace *trace = trials->best->snapshot->trace;
	return part == RECORDS ? trace->items.count : trace->packets.count;
}

static bool may_go_on(const struct uwf_trials *trials)
{
	return !trials->err && !trials->observer->interrupted() &&
	       trials->count < (uwf_trials_are_slow(trials) ? SLOW_ATTEMPTS_MAX : ATTEMPTS_MAX);
}

static uint64_t renumber(uint64_t index, struct uwf_range hole)
{
	return index <= hole.start ? index : uwf_max(index, uwf_range_end(hole)) - hole.size;
}

/** Keeps each edit at its record or packet. One whose own is gone moves on to the next. */
static void move_edits(struct uwf_edits *edits, enum part part, struct uwf_range hole)
{
	for (size_t i = 0; i < edits->count; i++) {
		struct uwf_edit *edit = &edits->items[i];
		if (uwf_edit_is_of_packets(edit) != (part == PACKETS))
			continue;
		uint64_t first = edit->where + (edit->kind == UWF_EDIT_FREEZE);
		if (uwf_edit_has_extent(edit))
			edit->value = renumber(first + uwf_min(edit->value, UINT32_MAX), hole) -
				      renumber(first, hole);
		edit->where = renumber(edit->where, hole);
	}
}

static bool try_without(struct uwf_trials *trials, enum part part, struct uwf_range hole)
{
	if (!hole.size)
		return false;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	UWF_AUTO(uwf_trace_unrefp) struct uwf_trace *whole = snapshot->trace;
	const struct uwf_range none = {0};
	snapshot->trace = uwf_trace_without(whole, part == RECORDS ? hole : none);
	uwf_packets_copy_without(&whole->packets, part == PACKETS ? hole : none,
				 &snapshot->trace->packets);
	struct uwf_case *candidate = uwf_trials_with_snapshot(trials, snapshot);
	move_edits(&candidate->edits, part, hole);
	return uwf_trials_try(trials, candidate);
}

static void drop_outside_window(struct uwf_trials *trials, enum part part)
{
	size_t count = count_of(trials, part);
	struct uwf_range window =
		uwf_edits_window(&trials->best->edits,
				 part == RECORDS ? UWF_EDIT_WINDOW : UWF_EDIT_PT_WINDOW, count);
	try_without(trials, part, uwf_range_between(uwf_range_end(window), count));
	try_without(trials, part, (struct uwf_range){0, window.start});
}

/** Only whole segments at either end can go and leave the true branches known. */
static void drop_segments(struct uwf_trials *trials)
{
	for (size_t step = trials->best->snapshot->trace->packets.segments.count / 2;
	     step && may_go_on(trials);) {
		const struct uwf_packets *packets = &trials->best->snapshot->trace->packets;
		const struct uwf_packet_segment *segments = packets->segments.items;
		size_t count = packets->segments.count;
		if (step >= count ||
		    (!try_without(trials, PACKETS,
				  uwf_range_between(segments[count - step].first_packet,
						    packets->count)) &&
		     !try_without(trials, PACKETS,
				  (struct uwf_range){0, segments[step].first_packet})))
			step /= 2;
	}
}

/** Tries to do without @size at a time, at every @stride-th place from the end. */
static void sweep(struct uwf_trials *trials, enum part part, size_t size, size_t stride)
{
	for (size_t end = count_of(trials, part); end && may_go_on(trials);) {
		struct uwf_range hole = uwf_range_between(end - uwf_min(end, size), end);
		end = try_without(trials, part, hole) ? hole.start : end - uwf_min(end, stride);
	}
}

static void drop_ranges(struct uwf_trials *trials, enum part part)
{
	for (size_t size = count_of(trials, part); size > 1;) {
		size = (uwf_min(size, count_of(trials, part)) + 1) / 2;
		sweep(trials, part, size, size);
	}
	// A call may be able to go only together with its return.
	for (size_t size = 2; size < count_of(trials, part); size++)
		if (size <= 4 || count_of(trials, part) <= EVERY_RANGE_MAX_COUNT)
			sweep(trials, part, size, 1);
}

static void shorten_edits(struct uwf_trials *trials)
{
	for (size_t i = 0; i < trials->best->edits.count; i++) {
		for (bool is_shorter = true; is_shorter && may_go_on(trials);) {
			const struct uwf_edit *edit = &trials->best->edits.items[i];
			if (edit->value < 2 ||
			    (!uwf_edit_has_extent(edit) && edit->kind != UWF_EDIT_REWIND))
				break;
			struct uwf_case *candidate = uwf_case_derive(trials->best);
			candidate->edits.items[i].value /= 2;
			is_shorter = uwf_trials_try(trials, candidate);
		}
	}
}

/** Without its code any decoder gives the wrong branches, so the case must first forget those. */
static void drop_code(struct uwf_trials *trials)
{
	const struct uwf_trace *trace = trials->best->snapshot->trace;
	if (trace->packets.segments.count) {
		struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
		uwf_trace_unref(snapshot->trace);
		snapshot->trace = uwf_trace_without(trace, (struct uwf_range){0});
		struct uwf_packets *packets = &snapshot->trace->packets;
		uwf_packets_copy_without(&trace->packets, (struct uwf_range){0}, packets);
		packets->segments.count = packets->branches.count = 0;
		if (!uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot)))
			return;
	}
	uwf_shrink_memory(trials);
}

void uwf_shrink_trace(struct uwf_trials *trials)
{
	bool reads_packets = uwf_runner_target(trials->runner)->flags & UWF_TARGET_READS_PACKETS;
	enum part part = reads_packets ? PACKETS : RECORDS,
		  other = reads_packets ? RECORDS : PACKETS;
	bool was_edited = trials->best->edits.count;
	try_without(trials, other, (struct uwf_range){0, count_of(trials, other)});
	drop_outside_window(trials, part);
	for (size_t count = SIZE_MAX;
	     count != count_of(trials, part) + trials->best->edits.count && may_go_on(trials);) {
		count = count_of(trials, part) + trials->best->edits.count;
		uwf_drop_edits(trials);
		if (reads_packets)
			drop_segments(trials);
		drop_ranges(trials, part);
		shorten_edits(trials);
	}
	drop_code(trials);
	if (!was_edited || trials->best->edits.count)
		return;
	// What fails only once records are missing must not pass for a trace as it was recorded.
	struct uwf_case *candidate = uwf_case_derive(trials->best);
	uwf_edits_put(&candidate->edits,
		      (struct uwf_edit){reads_packets ? UWF_EDIT_PT_WINDOW : UWF_EDIT_WINDOW,
					UWF_CLASS_LOST_TRACE, .value = count_of(trials, part)});
	uwf_trials_try(trials, candidate);
}
