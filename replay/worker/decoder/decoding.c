#include "replay/worker/decoder/decoding.h"

#include "replay/input_kind.h"
#include "replay/worker/current.h"
#include "verdict/decoder.h"

#include <string.h>
#include <sys/mman.h>

enum {
	// A quick run gets a millisecond more for each of these bytes of its input.
	BYTES_PER_MS = 4096,
	BEAT_INTERVAL = 1024,
	// No decoder has this much to say of one byte. A bit of Intel PT can stand for a few calls.
	SPANS_PER_BYTE = 1,
	BRANCHES_PER_BYTE = 4096,
	SLACK_COUNT = 1 << 19,
	NAME_MAX_SIZE = 2 << 20,
};

static struct {
	struct uwf_edited_trace records;
	struct uwf_edited_packets packets;
	struct uwf_bytes text;
	struct uwf_decoder_reports reports;
	size_t count, limit;
	/** Pages that end at one which faults. */
	uint8_t *fenced;
	size_t fenced_size;
} decoding;

static bool reads_packets(void)
{
	return uwf_current.target.flags & UWF_TARGET_READS_PACKETS;
}

/** Whether to keep one more report. A decoder that is still reporting is not hung. */
__attribute__((always_inline)) static inline bool count_report(void)
{
	if (!uwf_current.entry_sp)
		return false;
	if (++decoding.count % BEAT_INTERVAL == 0)
		uwf_current.control->beat++;
	if (decoding.count > decoding.limit && uwf_current.armed)
		UWF_ABANDON_CALLER(UWF_RUN_OVER_OUTPUT,
				   "it reported far more than the trace can hold");
	return true;
}

void uwf_span_report(int32_t pid, int32_t tid, uint64_t ns, enum uwf_span_edge edge,
		     const char *name, size_t name_size)
{
	if (!(uwf_current.target.flags & UWF_TARGET_READS_TEXT) || !count_report())
		return;
	struct uwf_span_event event = {
		.ns = ns,
		.name = uwf_names_intern(&decoding.reports.names, name_size ? name : "",
					 uwf_min(name_size, NAME_MAX_SIZE)),
		.pid = pid,
		.tid = tid,
		.edge = edge,
	};
	uwf_span_checker_add(&decoding.reports.spans, &event);
}

void uwf_branch_report(uint64_t from_addr, uint64_t to_addr)
{
	if (reads_packets() && count_report())
		*UWF_VECTOR_PUSH(decoding.reports.branches) =
			(struct uwf_packet_branch){from_addr, to_addr};
}

size_t uwf_code_read(uint64_t addr, void *buf, size_t size)
{
	size_t done_size = 0;
	for (const struct uwf_region *region;
	     done_size < size &&
	     (region = uwf_memory_find(&uwf_current.view.memory, addr + done_size));) {
		uint64_t off = addr + done_size - region->range.start;
		size_t part_size = uwf_min(size - done_size, region->range.size - off);
		memcpy((uint8_t *)buf + done_size, region->bytes + off, part_size);
		done_size += part_size;
	}
	return done_size;
}

const struct uwf_bytes *uwf_decoding_begin(void)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	uwf_span_checker_deinit(&decoding.reports.spans);
	uwf_names_collect(&decoding.reports.names);
	decoding.reports.branches.count = decoding.count = 0;
	if (reads_packets()) {
		uwf_edited_packets_make(&decoding.packets, &view->trace->packets, view->edits);
		decoding.limit = view->trace->packets.branches.count + SLACK_COUNT +
				 BRANCHES_PER_BYTE * decoding.packets.stream.size;
		return &decoding.packets.stream;
	}
	uwf_edited_trace_make(&decoding.records, view->trace, view->edits);
	decoding.text.size = 0;
	uwf_edited_trace_write(&decoding.records, &decoding.text);
	decoding.limit = SPANS_PER_BYTE * decoding.text.size + SLACK_COUNT;
	return &decoding.text;
}

void uwf_decoding_compare(bool has_threads)
{
	if (reads_packets())
		uwf_branches_compare(&uwf_current.seen, &decoding.reports, &decoding.packets);
	else
		uwf_spans_compare(&uwf_current.seen, &decoding.reports, &decoding.records,
				  has_threads);
}

/** A copy of @input and @zero_count zeros, after which a read faults. */
static const uint8_t *fence(const struct uwf_bytes *input, size_t zero_count)
{
	// The largest page size of any host.
	enum { FENCE_SIZE = 64 << 10 };
	size_t size = input->size + zero_count;
	if (!decoding.fenced || size > decoding.fenced_size) {
		if (decoding.fenced)
			munmap(decoding.fenced, decoding.fenced_size + FENCE_SIZE);
		decoding.fenced_size = (2 * size / FENCE_SIZE + 1) * FENCE_SIZE;
		decoding.fenced = uwf_alloc_pages(decoding.fenced_size + FENCE_SIZE);
		mprotect(decoding.fenced + decoding.fenced_size, FENCE_SIZE, PROT_NONE);
	}
	uint8_t *copy = decoding.fenced + decoding.fenced_size - size;
	if (input->size)
		memcpy(copy, input->data, input->size);
	memset(copy + input->size, 0, zero_count);
	return copy;
}

static void set_limit(uint64_t limit_ms)
{
	uwf_current.control->beat++;
	uwf_current.control->limit_ms = limit_ms;
}

/** Only the target's time counts. A failure of a heap that it damaged is its crash. */
static void run_decoder(const struct uwf_snapshot *view)
{
	(void)view;
	uint64_t limit_ms = uwf_current.control->limit_ms;
	set_limit(0);
	const struct uwf_bytes *input = uwf_decoding_begin();
	const uint8_t *bytes = fence(input, !reads_packets());
	set_limit(limit_ms + input->size / BYTES_PER_MS);
	if (reads_packets())
		uwf_current.target.decode_packets(bytes, input->size);
	else
		uwf_current.target.decode((const char *)bytes, input->size);
	set_limit(0);
	uwf_decoding_compare(true);
}

bool uwf_decoding_adapt(struct uwf_target *target)
{
	target->flags &= ~(uint64_t)(UWF_TARGET_READS_TEXT | UWF_TARGET_READS_PACKETS);
	if (!target->decode && !target->decode_packets)
		return true;
	if (target->unwind || (target->decode && target->decode_packets))
		return false;
	target->flags |= target->decode ? UWF_TARGET_READS_TEXT : UWF_TARGET_READS_PACKETS;
	target->unwind = run_decoder;
	return true;
}

void *uwf_decoding_entry(const struct uwf_target *target)
{
	if (target->decode)
		return (void *)target->decode;
	return target->decode_packets ? (void *)target->decode_packets : (void *)target->unwind;
}
