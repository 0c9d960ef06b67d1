// The stored form of a trace, which docs/reference/formats.md specifies.
#include "core/branch/perf/parser.h"
#include "core/branch/trace.h"
#include "core/branch/varint.h"

#include <stdlib.h>
#include <string.h>

enum { FLAGS_LIMIT = 2 * UWF_BRANCH_NOT_TAKEN };

struct writing {
	struct uwf_bytes *out;
	size_t name_count;
	uint64_t ns;
};

static void put_name(struct writing *writing, struct uwf_name *name)
{
	bool is_new = name && !name->number;
	if (is_new)
		name->number = ++writing->name_count;
	uwf_varint_put(writing->out, name ? name->number : 0);
	if (!is_new)
		return;
	uwf_varint_put(writing->out, name->size);
	uwf_bytes_put(writing->out, name->text, name->size);
}

static void put_location(struct writing *writing, const struct uwf_branch_location *location)
{
	uwf_varint_put(writing->out, location->addr);
	uwf_varint_put(writing->out, location->symbol_off);
	put_name(writing, location->symbol);
	put_name(writing, location->dso);
}

static void put_item(struct writing *writing, const struct uwf_trace_item *item)
{
	const struct uwf_branch_record *record = &item->record;
	const uint64_t numbers[] = {
		record->type,
		(uint32_t)record->pid,
		(uint32_t)record->tid,
		record->untimed,
		record->ns - writing->ns,
		record->kind,
		record->flags,
		record->error_type,
		record->error_code,
		(uint32_t)record->error_cpu,
		record->period,
		item->before,
		item->after,
		record->stack_count,
	};
	writing->ns = record->ns;
	for (size_t i = 0; i < UWF_COUNT(numbers); i++)
		uwf_varint_put(writing->out, numbers[i]);
	put_name(writing, record->event);
	put_name(writing, record->text);
	put_location(writing, &record->from);
	put_location(writing, &record->to);
	for (size_t i = 0; i < record->stack_count; i++)
		put_location(writing, &record->stack[i]);
}

void uwf_trace_encode(const struct uwf_trace *trace, struct uwf_bytes *out)
{
	for (size_t i = 0; i < trace->names.bucket_count; i++)
		for (struct uwf_name *name = trace->names.buckets[i]; name; name = name->next)
			name->number = 0;
	struct writing writing = {.out = out};
	size_t body_off = uwf_record_begin(out, UWF_TAG_TRACE);
	uwf_varint_put(out, trace->stacks.count - UWF_TRACE_STACK_FIRST);
	for (size_t i = UWF_TRACE_STACK_FIRST; i < trace->stacks.count; i++) {
		uwf_varint_put(out, trace->stacks.items[i].caller);
		put_name(&writing, trace->stacks.items[i].name);
	}
	uwf_varint_put(out, trace->items.count);
	UWF_EACH(item, trace->items.items, trace->items.count)
		put_item(&writing, item);
	uwf_record_end(out, body_off);
	if (trace->packets.count)
		uwf_packets_encode(&trace->packets, out);
}

struct reading {
	struct uwf_reader *body;
	struct uwf_trace *trace;
	UWF_VECTOR(struct uwf_name *) names;
	UWF_VECTOR(struct uwf_branch_location) frames;
	uint64_t ns;
};

static uint32_t take_u32(struct reading *reading)
{
	return (uint32_t)uwf_varint_take_below(reading->body, UINT64_C(1) << 32);
}

static struct uwf_name *take_name(struct reading *reading)
{
	uint64_t number = uwf_varint_take_below(reading->body, reading->names.count + 2);
	if (number <= reading->names.count)
		return number ? reading->names.items[number - 1] : NULL;
	uint64_t size = uwf_varint_take_below(reading->body, UWF_PERF_LINE_MAX_SIZE + 1);
	const char *text = (const char *)uwf_reader_take(reading->body, size);
	reading->body->failed |= !text || memchr(text, '\0', size);
	if (reading->body->failed)
		return NULL;
	struct uwf_name *name = uwf_names_intern(&reading->trace->names, text, size);
	reading->names.items = uwf_vector_make_room(reading->names.items, reading->names.count,
						    &reading->names.capacity, sizeof(void *));
	return reading->names.items[reading->names.count++] = name;
}

static struct uwf_branch_location take_location(struct reading *reading)
{
	struct uwf_branch_location location;
	location.addr = uwf_varint_take(reading->body);
	location.symbol_off = uwf_varint_take(reading->body);
	location.symbol = take_name(reading);
	location.dso = take_name(reading);
	return location;
}

static void take_item(struct reading *reading)
{
	struct uwf_reader *body = reading->body;
	struct uwf_trace_item item = {0};
	struct uwf_branch_record *record = &item.record;
	record->type = (enum uwf_branch_type)uwf_varint_take_below(body, UWF_BRANCH_TYPE_SYNC + 1);
	record->pid = (int32_t)take_u32(reading);
	record->tid = (int32_t)take_u32(reading);
	record->untimed = uwf_varint_take_below(body, 2);
	record->ns = reading->ns += uwf_varint_take(body);
	record->kind = (enum uwf_branch_kind)uwf_varint_take_below(body, UWF_BRANCH_KIND_COUNT);
	record->flags = (uint32_t)uwf_varint_take_below(body, FLAGS_LIMIT);
	record->error_type = take_u32(reading);
	record->error_code = take_u32(reading);
	record->error_cpu = (int32_t)take_u32(reading);
	record->period = uwf_varint_take(body);
	item.before = (uint32_t)uwf_varint_take_below(body, reading->trace->stacks.count);
	item.after = (uint32_t)uwf_varint_take_below(body, reading->trace->stacks.count);
	record->stack_count = uwf_varint_take_below(body, UWF_PERF_STACK_MAX_COUNT + 1);
	record->event = take_name(reading);
	record->text = take_name(reading);
	record->from = take_location(reading);
	record->to = take_location(reading);
	for (reading->frames.count = 0; reading->frames.count < record->stack_count;) {
		struct uwf_branch_location frame = take_location(reading);
		*UWF_VECTOR_PUSH(reading->frames) = frame;
	}
	record->stack = reading->frames.items;
	uwf_trace_add(reading->trace, &item);
}

/** A few bytes can stand for much memory, so the count alone does not bound it. */
static bool can_go_on(struct reading *reading)
{
	reading->body->failed |= uwf_trace_size(reading->trace) > 3 * (size_t)UWF_TRACE_MAX_SIZE;
	return !reading->body->failed;
}

static void take_trace(struct uwf_trace *trace, struct uwf_reader *body)
{
	struct reading reading = {.body = body, .trace = trace};
	for (uint64_t left = uwf_varint_take(body); left && can_go_on(&reading); left--) {
		uint32_t caller = (uint32_t)uwf_varint_take_below(body, trace->stacks.count);
		body->failed |= caller == UWF_TRACE_STACK_UNKNOWN;
		uwf_trace_add_stack(trace, caller, take_name(&reading));
	}
	for (uint64_t left = uwf_varint_take(body); left && can_go_on(&reading); left--)
		take_item(&reading);
	free(reading.names.items);
	free(reading.frames.items);
}

void uwf_trace_decode(struct uwf_trace **trace, struct uwf_record *record)
{
	if (record->tag == UWF_TAG_TRACE && !*trace)
		take_trace(*trace = uwf_trace_create(), &record->body);
	else if (record->tag == UWF_TAG_PACKETS && *trace && !(*trace)->packets.count)
		uwf_packets_decode(&(*trace)->packets, &record->body);
	else
		record->body.failed = true;
}
