#include "verdict/span_nesting.h"

#include <stdlib.h>

void uwf_span_checker_deinit(struct uwf_span_checker *checker)
{
	UWF_EACH(entry, checker->entries.items, checker->entries.count)
		uwf_name_release(entry->event.name);
	free(checker->entries.items);
	*checker = (struct uwf_span_checker){0};
}

void uwf_span_checker_add(struct uwf_span_checker *checker, const struct uwf_span_event *event)
{
	struct uwf_span_entry entry = {*event, checker->entries.count};
	uwf_name_hold(event->name);
	*UWF_VECTOR_PUSH(checker->entries) = entry;
}

static void add(void *checker, const struct uwf_span_event *event)
{
	uwf_span_checker_add(checker, event);
}

struct uwf_span_sink uwf_span_checker_sink(struct uwf_span_checker *checker)
{
	return (struct uwf_span_sink){add, checker};
}

static uint64_t thread_of(const struct uwf_span_entry *entry)
{
	return uwf_span_thread_key(entry->event.pid, entry->event.tid);
}

static int compare_entries(const void *left, const void *right)
{
	const struct uwf_span_entry *first = left, *second = right;
	if (thread_of(first) != thread_of(second))
		return thread_of(first) < thread_of(second) ? -1 : 1;
	if (first->event.ns != second->event.ns)
		return first->event.ns < second->event.ns ? -1 : 1;
	return (first->order > second->order) - (first->order < second->order);
}

/** @open has room for the indexes of all entries. */
static enum uwf_span_fault find_fault(const struct uwf_span_entry *entries, size_t count,
				      size_t *open, size_t *index_out)
{
	size_t depth = 0;
	for (size_t i = 0; i < count; i++) {
		const struct uwf_span_event *event = &entries[i].event;
		if (depth && thread_of(&entries[i]) != thread_of(&entries[open[0]]))
			break;
		if (event->edge == UWF_SPAN_BEGIN) {
			open[depth++] = i;
			continue;
		}
		size_t match = depth;
		while (match && entries[open[match - 1]].event.name != event->name)
			match--;
		if (!match || match != depth--) {
			*index_out = i;
			return match ? UWF_SPAN_CROSSED : UWF_SPAN_NOT_BEGUN;
		}
	}
	if (!depth)
		return UWF_SPAN_SOUND;
	*index_out = open[depth - 1];
	return UWF_SPAN_NOT_ENDED;
}

enum uwf_span_fault uwf_span_checker_judge(struct uwf_span_checker *checker,
					   struct uwf_span_event *culprit_out)
{
	struct uwf_span_entry *entries = checker->entries.items;
	size_t count = checker->entries.count, index = 0;
	UWF_SORT(entries, count, compare_entries);
	UWF_AUTO(uwf_freep) size_t *open = uwf_alloc(count, sizeof(*open));
	enum uwf_span_fault fault = find_fault(entries, count, open, &index);
	if (fault != UWF_SPAN_SOUND)
		*culprit_out = entries[index].event;
	return fault;
}
