#include "core/branch/trace.h"

#include <stdlib.h>

struct uwf_trace *uwf_trace_create(void)
{
	struct uwf_trace *trace = uwf_alloc(1, sizeof(*trace));
	trace->ref_count = 1;
	while (trace->stacks.count < UWF_TRACE_STACK_FIRST)
		*UWF_VECTOR_PUSH(trace->stacks) = (struct uwf_trace_stack){0};
	return trace;
}

void uwf_trace_unref(struct uwf_trace *trace)
{
	if (!trace || --trace->ref_count)
		return;
	UWF_EACH(item, trace->items.items, trace->items.count)
		free((void *)item->record.stack);
	free(trace->items.items);
	free(trace->stacks.items);
	uwf_names_deinit(&trace->names);
	uwf_packets_deinit(&trace->packets);
	free(trace);
}

static struct uwf_name *adopt(struct uwf_trace *trace, const struct uwf_name *name)
{
	return name ? uwf_names_intern(&trace->names, name->text, name->size) : NULL;
}

static void adopt_location(struct uwf_trace *trace, struct uwf_branch_location *location)
{
	location->symbol = adopt(trace, location->symbol);
	location->dso = adopt(trace, location->dso);
}

void uwf_trace_add(struct uwf_trace *trace, const struct uwf_trace_item *item)
{
	struct uwf_trace_item copy = *item;
	struct uwf_branch_record *record = &copy.record;
	adopt_location(trace, &record->from);
	adopt_location(trace, &record->to);
	record->event = adopt(trace, record->event);
	record->text = adopt(trace, record->text);
	struct uwf_branch_location *stack = NULL;
	if (record->stack_count)
		stack = uwf_alloc_copy(record->stack, record->stack_count * sizeof(*stack));
	for (size_t i = 0; i < record->stack_count; i++)
		adopt_location(trace, &stack[i]);
	record->stack = stack;
	trace->frame_count += record->stack_count;
	*UWF_VECTOR_PUSH(trace->items) = copy;
}

uint32_t uwf_trace_add_stack(struct uwf_trace *trace, uint32_t caller, const struct uwf_name *name)
{
	struct uwf_trace_stack stack = {caller, trace->stacks.items[caller].depth + 1,
					adopt(trace, name)};
	*UWF_VECTOR_PUSH(trace->stacks) = stack;
	return (uint32_t)trace->stacks.count - 1;
}

/** Gives @copy the stacks that the records outside @hole use, and returns their new numbers. */
static uint32_t *copy_stacks(const struct uwf_trace *trace, struct uwf_range hole,
			     struct uwf_trace *copy)
{
	const struct uwf_trace_stack *stacks = trace->stacks.items;
	uint32_t *numbers = uwf_alloc(trace->stacks.count, sizeof(*numbers));
	for (size_t i = 0; i < trace->items.count; i++)
		if (!uwf_range_has(hole, i))
			numbers[trace->items.items[i].before] =
				numbers[trace->items.items[i].after] = 1;
	for (size_t i = trace->stacks.count; i-- > UWF_TRACE_STACK_FIRST;)
		numbers[stacks[i].caller] |= numbers[i];
	for (uint32_t i = 0; i < trace->stacks.count; i++) {
		if (i < UWF_TRACE_STACK_FIRST)
			numbers[i] = i;
		else if (numbers[i])
			numbers[i] = uwf_trace_add_stack(copy, numbers[stacks[i].caller],
							 stacks[i].name);
	}
	return numbers;
}

struct uwf_trace *uwf_trace_without(const struct uwf_trace *trace, struct uwf_range hole)
{
	struct uwf_trace *copy = uwf_trace_create();
	UWF_AUTO(uwf_freep) uint32_t *numbers = copy_stacks(trace, hole, copy);
	for (size_t i = 0; i < trace->items.count; i++) {
		if (uwf_range_has(hole, i))
			continue;
		struct uwf_trace_item item = trace->items.items[i];
		item.before = numbers[item.before];
		item.after = numbers[item.after];
		uwf_trace_add(copy, &item);
	}
	return copy;
}

size_t uwf_trace_size(const struct uwf_trace *trace)
{
	if (!trace)
		return 0;
	return trace->items.count * sizeof(struct uwf_trace_item) +
	       trace->stacks.count * sizeof(struct uwf_trace_stack) +
	       trace->frame_count * sizeof(struct uwf_branch_location) + trace->names.size +
	       trace->packets.stream.size;
}
