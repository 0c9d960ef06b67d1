#include "capture/perf/event.h"

#include "base/text.h"
#include "capture/maps_edit.h"

#include <linux/perf_event.h>
#include <string.h>

// Newer than the kernel headers that some distributions have.
enum { FORMAT_LOST = 1 << 4, BRANCH_HW_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };
enum {
	MISC_MMAP_BUILD_ID = 1 << 14,
	BUILD_ID_MAX_SIZE = 20,
	FILE_IDENTITY_SIZE = 24,
	BRANCH_WORDS = 3
};

static uint64_t count_of(uint64_t flags, uint64_t mask)
{
	return (uint64_t)__builtin_popcountll(flags & mask);
}

static void skip_words(struct uwf_reader *body, uint64_t count, uint64_t words_each)
{
	// A count that is too large still fails, and the product cannot wrap.
	uwf_reader_take(body, uwf_min(count, UINT32_MAX) * words_each * UWF_WORD_SIZE);
}

/** perf sees to it that all events have their ids in the same place. */
static const struct uwf_perf_attr *attr_of(const struct uwf_perf_header *header,
					   const struct uwf_perf_record *record)
{
	if (header->attr_count < 2)
		return header->attrs;
	uint64_t type = header->attrs[0].sample_type, from_start = 0, from_end = 1;
	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return header->attrs;
	if (!(type & PERF_SAMPLE_IDENTIFIER)) {
		from_start = count_of(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						    PERF_SAMPLE_ADDR);
		from_end += count_of(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	}
	uint64_t off = record->type == PERF_RECORD_SAMPLE
			       ? from_start * UWF_WORD_SIZE
			       : record->body.size - from_end * UWF_WORD_SIZE;
	return uwf_perf_header_attr(header, uwf_reader_peek(record->body, off, UWF_WORD_SIZE));
}

/** Records other than samples have theirs in a trailer. */
static uint64_t time_of(const struct uwf_perf_attr *attr, struct uwf_reader body)
{
	if (!attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME))
		return 0;
	uint64_t from_end =
		1 + count_of(attr->sample_type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
							PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
	return uwf_reader_peek(body, body.size - from_end * UWF_WORD_SIZE, UWF_WORD_SIZE);
}

static void skip_variable_fields(const struct uwf_perf_attr *attr, struct uwf_reader *body)
{
	if (attr->sample_type & PERF_SAMPLE_READ) {
		uint64_t format = attr->read_format,
			 count = format & PERF_FORMAT_GROUP ? uwf_reader_u64(body) : 1;
		skip_words(body,
			   count_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED |
						    PERF_FORMAT_TOTAL_TIME_RUNNING),
			   1);
		skip_words(body, count, 1 + count_of(format, PERF_FORMAT_ID | FORMAT_LOST));
	}
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		skip_words(body, uwf_reader_u64(body), 1);
	if (attr->sample_type & PERF_SAMPLE_RAW)
		uwf_reader_take(body, uwf_reader_u32(body));
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = uwf_reader_u64(body);
		skip_words(body, count_of(attr->branch_sample_type, BRANCH_HW_INDEX), 1);
		skip_words(body, count,
			   BRANCH_WORDS + count_of(attr->branch_sample_type, BRANCH_COUNTERS));
	}
}

static struct uwf_perf_event *with_storage(const struct uwf_perf_event *event, size_t size)
{
	struct uwf_perf_event *copy = uwf_alloc_resize(NULL, 1, sizeof(*event) + size);
	*copy = *event;
	return copy;
}

static struct uwf_reader store(struct uwf_reader bytes, uint8_t *storage)
{
	return uwf_reader_over(bytes.size ? memcpy(storage, bytes.data, bytes.size) : storage,
			       bytes.size);
}

static struct uwf_perf_event *decode_sample(const struct uwf_perf_attr *attr,
					    struct uwf_reader *body)
{
	struct uwf_perf_event event = {.kind = UWF_PERF_SAMPLE};
	uint64_t type = attr->sample_type;
	skip_words(body, count_of(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP), 1);
	if (type & PERF_SAMPLE_TID) {
		event.pid = uwf_reader_u32(body);
		event.tid = uwf_reader_u32(body);
	}
	if (type & PERF_SAMPLE_TIME)
		event.time = uwf_reader_u64(body);
	skip_words(body,
		   count_of(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
					  PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD),
		   1);
	skip_variable_fields(attr, body);
	struct uwf_reader regs = {0}, stack = {0};
	event.sample.abi =
		type & PERF_SAMPLE_REGS_USER ? uwf_reader_u64(body) : PERF_SAMPLE_REGS_ABI_NONE;
	event.sample.regs_mask = attr->regs_mask;
	if (event.sample.abi)
		regs = uwf_reader_split(body,
					count_of(attr->regs_mask, UINT64_MAX) * UWF_WORD_SIZE);
	if (type & PERF_SAMPLE_STACK_USER)
		stack = uwf_reader_split(body, uwf_reader_u64(body));
	// The rest of the dump is stale data from the ring buffer.
	if (stack.size)
		stack.size = uwf_min(stack.size, uwf_reader_u64(body));
	struct uwf_perf_event *stored = with_storage(&event, regs.size + stack.size);
	stored->sample.regs = store(regs, stored->storage);
	stored->sample.stack = store(stack, stored->storage + regs.size);
	return stored;
}

static void decode_file_identity(struct uwf_perf_event *event, uint16_t misc,
				 struct uwf_reader identity)
{
	if (misc & MISC_MMAP_BUILD_ID) {
		size_t size = uwf_min(uwf_reader_peek(identity, 0, 1), BUILD_ID_MAX_SIZE);
		struct uwf_reader bytes = uwf_reader_slice(identity, 4, size);
		uwf_hex_encode(bytes.data, bytes.size, event->map.build_id);
	} else {
		event->map.entry.inode = uwf_reader_peek(identity, 8, 8);
		event->map.generation = uwf_reader_peek(identity, 16, 8);
	}
}

static struct uwf_perf_event *decode_map(struct uwf_perf_event *event,
					 const struct uwf_perf_record *record,
					 struct uwf_reader *body)
{
	struct uwf_mapping *mapping = &event->map.entry.mapping;
	event->kind = UWF_PERF_MAP;
	mapping->range.start = uwf_reader_u64(body);
	mapping->range.size = uwf_reader_u64(body);
	mapping->file_off = uwf_reader_u64(body);
	mapping->flags = UWF_MAP_READ |
			 (record->misc & PERF_RECORD_MISC_MMAP_DATA ? UWF_MAP_WRITE : UWF_MAP_EXEC);
	if (record->type == PERF_RECORD_MMAP2) {
		decode_file_identity(event, record->misc,
				     uwf_reader_split(body, FILE_IDENTITY_SIZE));
		uint32_t prot = uwf_reader_u32(body);
		mapping->flags = uwf_maps_flags(prot, uwf_reader_u32(body));
	}
	struct uwf_perf_event *stored = with_storage(event, body->size + 1);
	store(*body, stored->storage);
	stored->storage[body->size] = '\0';
	stored->map.entry.mapping.name = (char *)stored->storage;
	return stored;
}

static struct uwf_perf_event *decode_other(const struct uwf_perf_attr *attr,
					   const struct uwf_perf_record *record,
					   struct uwf_reader *body)
{
	struct uwf_perf_event event = {.time = time_of(attr, *body), .pid = uwf_reader_u32(body)};
	uint32_t second = uwf_reader_u32(body);
	bool is_map = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
	if (is_map && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		return decode_map(&event, record, body);
	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		event.kind = UWF_PERF_EXEC;
	} else if (record->type == PERF_RECORD_FORK && event.pid != second) {
		// perf synthesizes a fork for each running process, and then lists its mappings.
		event.kind =
			record->misc & PERF_RECORD_MISC_FORK_EXEC ? UWF_PERF_EXEC : UWF_PERF_FORK;
		event.parent_pid = second;
	} else if (record->type == PERF_RECORD_LOST) {
		event.kind = UWF_PERF_LOST;
		event.lost_count = uwf_reader_u64(body);
	} else {
		return NULL;
	}
	return with_storage(&event, 0);
}

bool uwf_perf_event_decode(const struct uwf_perf_header *header,
			   const struct uwf_perf_record *record, struct uwf_perf_event **event_out)
{
	UWF_AUTO(uwf_freep) struct uwf_perf_event *event = NULL;
	struct uwf_reader body = record->body;
	if (record->type <= PERF_RECORD_MMAP2) {
		const struct uwf_perf_attr *attr = attr_of(header, record);
		if (!attr)
			return false;
		event = record->type == PERF_RECORD_SAMPLE ? decode_sample(attr, &body)
							   : decode_other(attr, record, &body);
	}
	if (body.failed)
		return false;
	*event_out = UWF_TAKE(event);
	return true;
}
