#include "verdict/span_truth.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/** A decoder need not cope with a longer trace than this, which is about 73 years. */
#define JUDGED_MAX_NS (UINT64_C(1) << 61)

struct place {
	uint64_t thread;
	size_t index;
	/** The index of the last error before it that names no thread, plus 1. */
	size_t blind_since;
	/** The earliest time of the thread's later records, or 0 if none of them is intact. */
	uint64_t next_ns;
	/** Whether something unrecorded came just before it, and before any later record. */
	bool follows_gap, precedes_gap;
};

struct comparing {
	const struct uwf_trace *trace;
	const struct uwf_trace_item *items;
	uint64_t start_ns;
	/** The events that have not been passed, and the spans that are open. */
	const struct uwf_span_entry *event, *events_end;
	const struct uwf_name **open;
	size_t open_count, count;
	struct uwf_truth_mismatch mismatch;
};

/** What a decoder can know of one thread. */
struct knowledge {
	uint32_t stack;
	/** The true frames from this depth outward were opened before the last gap. */
	uint32_t floor;
	/** Frames that a decoder infers after a gap may enclose all that came before it. */
	bool has_gap;
	/** A decoder may move the first record that it takes of a thread. */
	bool has_begun;
	uint64_t latest_ns;
};

static int compare_places(const void *left, const void *right)
{
	const struct place *first = left, *second = right;
	int order = uwf_order(first->thread, second->thread);
	return order ? order : uwf_order(first->index, second->index);
}

static bool is_intact(const struct uwf_trace_item *item)
{
	return item->after != UWF_TRACE_STACK_UNKNOWN;
}

/** @places are those of one thread. */
static void look_around(const struct uwf_trace_item *items, struct place *places, size_t count)
{
	uint64_t next_ns = UINT64_MAX;
	bool has_next = false, has_gap = false;
	for (size_t i = count; i--;) {
		struct place *place = &places[i];
		const struct uwf_trace_item *item = &items[place->index];
		place->follows_gap = item->before == UWF_TRACE_STACK_UNKNOWN ||
				     item->before != (i ? items[place[-1].index].after
							: UWF_TRACE_STACK_EMPTY) ||
				     place->blind_since != (i ? place[-1].blind_since : 0);
		place->precedes_gap = has_gap;
		place->next_ns = has_next ? next_ns : 0;
		has_gap |= place->follows_gap;
		// An error without a time ends the spans at that of the record before it.
		has_next = !item->record.untimed && (has_next || is_intact(item));
		next_ns = item->record.untimed ? next_ns : uwf_min(next_ns, item->record.ns);
	}
}

/** The records, thread by thread. */
static struct place *list_places(const struct uwf_trace_item *items, size_t count)
{
	struct place *places = uwf_alloc(count, sizeof(*places));
	bool is_sorted = true;
	for (size_t i = 0, blind_since = 0; i < count; i++) {
		const struct uwf_branch_record *record = &items[i].record;
		if (record->type == UWF_BRANCH_TYPE_ERROR && record->tid <= 0)
			blind_since = i + 1;
		places[i] = (struct place){.thread = uwf_span_thread_key(record->pid, record->tid),
					   .index = i,
					   .blind_since = blind_since};
		is_sorted &= !i || places[i - 1].thread <= places[i].thread;
	}
	if (!is_sorted)
		UWF_SORT(places, count, compare_places);
	for (size_t first = 0, end = 1; end <= count; end++) {
		if (end < count && places[end].thread == places[first].thread)
			continue;
		look_around(items, places + first, end - first);
		first = end;
	}
	return places;
}

static bool is_placeholder(const struct uwf_name *name)
{
	return name->text[0] == '[' && !uwf_text_starts(name->text, "[unknown");
}

static uint64_t thread_of(const struct uwf_span_entry *entry)
{
	return uwf_span_thread_key(entry->event.pid, entry->event.tid);
}

static void pass_events(struct comparing *comparing, uint64_t thread, uint64_t ns)
{
	for (; comparing->event < comparing->events_end; comparing->event++) {
		const struct uwf_span_entry *entry = comparing->event;
		if (thread_of(entry) > thread ||
		    (thread_of(entry) == thread && entry->event.ns > ns))
			return;
		if (is_placeholder(entry->event.name))
			continue;
		if (entry->event.edge == UWF_SPAN_BEGIN)
			comparing->open[comparing->open_count++] = entry->event.name;
		else
			comparing->open_count--;
	}
}

/** A decoder makes up its own name where there is no symbol, and may escape an unusual one. */
static bool is_name_of(const struct uwf_name *symbol, const struct uwf_name *span)
{
	if (!symbol || strcmp(symbol->text, span->text) == 0)
		return true;
	for (size_t i = 0; i < symbol->size; i++)
		if ((uint8_t)symbol->text[i] < ' ' || (uint8_t)symbol->text[i] > '~')
			return true;
	return false;
}

static bool stack_agrees(struct comparing *comparing, const struct knowledge *known)
{
	// The frames further out were compared when they were near the top.
	enum { COMPARED_MAX_COUNT = 256 };
	const struct uwf_trace_stack *stacks = comparing->trace->stacks.items;
	const struct uwf_trace_stack *frame = &stacks[known->stack];
	size_t left = comparing->open_count, index = 0;
	comparing->count++;
	for (; frame->depth > known->floor && left &&
	       is_name_of(frame->name, comparing->open[left - 1]);
	     index++, left--) {
		if (index >= COMPARED_MAX_COUNT && (known->has_gap || left == frame->depth))
			return true;
		frame = &stacks[frame->caller];
	}
	if (frame->depth <= known->floor && (known->has_gap || !left))
		return true;
	comparing->mismatch = (struct uwf_truth_mismatch){
		.frame_index = index,
		.true_name = !frame->depth ? NULL
			     : frame->name ? frame->name->text
					   : "[unknown]",
		.span_name = left ? comparing->open[left - 1]->text : NULL,
	};
	return false;
}

/** Takes in the record. Returns whether the stack after it can be compared. */
static bool learn(const struct comparing *comparing, const struct place *place,
		  struct knowledge *known)
{
	const struct uwf_trace_item *item = &comparing->items[place->index];
	const struct uwf_branch_record *record = &item->record;
	uint32_t depth = comparing->trace->stacks.items[item->after].depth;
	bool follows_gap = place->follows_gap;
	bool is_call = record->kind == UWF_BRANCH_CALL && !record->flags && depth;
	known->floor = follows_gap ? depth - is_call : (uint32_t)uwf_min(known->floor, depth);
	known->has_gap |= follows_gap || place->precedes_gap;
	known->stack = item->after;
	bool is_alone = known->has_begun && record->ns > known->latest_ns &&
			record->ns < place->next_ns &&
			record->ns - comparing->start_ns < JUDGED_MAX_NS;
	known->has_begun |= is_intact(item);
	// A decoder may spend a nanosecond on each fresh start.
	known->latest_ns = uwf_min(uwf_max(known->latest_ns, record->untimed ? 0 : record->ns),
				   UINT64_MAX - 1) +
			   follows_gap;
	return is_alone && is_intact(item) && item->before != item->after && !record->flags &&
	       depth > known->floor;
}

static bool threads_agree(struct comparing *comparing, const struct place *places, size_t count)
{
	struct knowledge known = {0};
	for (const struct place *place = places; place < places + count; place++) {
		if (place == places || place[-1].thread != place->thread)
			known = (struct knowledge){.latest_ns = comparing->start_ns};
		if (!learn(comparing, place, &known))
			continue;
		pass_events(comparing, place->thread,
			    comparing->items[place->index].record.ns - comparing->start_ns);
		if (stack_agrees(comparing, &known))
			continue;
		comparing->mismatch.record_index = place->index;
		return false;
	}
	return true;
}

bool uwf_truth_agrees(const struct uwf_trace *trace, const struct uwf_edited_trace *edited,
		      const struct uwf_span_checker *spans, size_t *count_out,
		      struct uwf_truth_mismatch *mismatch_out)
{
	const struct uwf_trace_item *items = edited->items.items;
	size_t count = edited->items.count;
	*count_out = 0;
	// Decoders may differ on whether a damaged first record starts the clock.
	if (!count || !is_intact(items) || !spans->entries.count)
		return true;
	UWF_AUTO(uwf_freep) struct place *places = list_places(items, count);
	UWF_AUTO(uwf_freep)
	const struct uwf_name **open = uwf_alloc(spans->entries.count, sizeof(void *));
	struct comparing comparing = {
		.trace = trace,
		.items = items,
		.start_ns = items->record.ns,
		.event = spans->entries.items,
		.events_end = spans->entries.items + spans->entries.count,
		.open = open,
	};
	bool agrees = threads_agree(&comparing, places, count);
	*count_out = comparing.count;
	if (!agrees)
		*mismatch_out = comparing.mismatch;
	return agrees;
}
