/** A whole branch trace, as a case holds it: records, their true stacks, and Intel PT packets. */
#pragma once

#include "core/branch/branch.h"
#include "core/branch/packets.h"

/** A worker holds a trace several times over: stored, edited, as text and as spans. */
enum { UWF_TRACE_MAX_COUNT = 1 << 18, UWF_TRACE_MAX_SIZE = 64 << 20 };

/** Call stacks are numbered, and these two come first. */
enum { UWF_TRACE_STACK_UNKNOWN, UWF_TRACE_STACK_EMPTY, UWF_TRACE_STACK_FIRST };

/** A true call stack: one frame on top of another stack, which has a lower number. */
struct uwf_trace_stack {
	uint32_t caller, depth;
	/** NULL if the function has no symbol. */
	struct uwf_name *name;
};

struct uwf_trace_item {
	struct uwf_branch_record record;
	/**
	 * The thread's true stack on either side. Where `before` is not the `after` of the thread's
	 * last record, something has happened that the records do not show.
	 */
	uint32_t before, after;
	/** Only once edited: if not 0, how much of its text is left. */
	uint32_t torn_size;
};

/** Shared by counting references, and not changed once it is. */
struct uwf_trace {
	size_t ref_count;
	struct uwf_names names;
	UWF_VECTOR(struct uwf_trace_item) items;
	UWF_VECTOR(struct uwf_trace_stack) stacks;
	/** In the sampled stacks of all records. */
	size_t frame_count;
	/** Empty unless the trace was recorded on x86-64. */
	struct uwf_packets packets;
};

struct uwf_trace *uwf_trace_create(void);
void uwf_trace_unref(struct uwf_trace *trace);
UWF_DEFINE_AUTO(struct uwf_trace, uwf_trace_unref)

/** Appends a copy of @item, whose names may be from any table and whose stacks are @trace's. */
void uwf_trace_add(struct uwf_trace *trace, const struct uwf_trace_item *item);

/** Returns the number of the new stack. */
uint32_t uwf_trace_add_stack(struct uwf_trace *trace, uint32_t caller, const struct uwf_name *name);

/** A copy without the records in @hole, or the names and stacks that only they use, or packets. */
struct uwf_trace *uwf_trace_without(const struct uwf_trace *trace, struct uwf_range hole);

/** About how much memory it takes, which is more than it takes encoded. 0 for NULL. */
size_t uwf_trace_size(const struct uwf_trace *trace);

static inline bool uwf_trace_is_full(const struct uwf_trace *trace)
{
	return trace->items.count >= UWF_TRACE_MAX_COUNT ||
	       uwf_trace_size(trace) >= UWF_TRACE_MAX_SIZE;
}

static inline bool uwf_trace_knows_stacks(const struct uwf_trace *trace)
{
	return trace->stacks.count > UWF_TRACE_STACK_FIRST;
}

/** A UWF_TAG_TRACE record, and a UWF_TAG_PACKETS record if there are any. */
void uwf_trace_encode(const struct uwf_trace *trace, struct uwf_bytes *out);

/** Reads one of those into @trace, which starts as NULL. Leaves `failed` set if it is malformed. */
void uwf_trace_decode(struct uwf_trace **trace, struct uwf_record *record);
