#include "core/snapshot.h"

#include "base/text.h"

#include <stdlib.h>

static const struct uwf_member frame_members[] = {UWF_MEMBER(uwf_true_frame, pc),
						  UWF_MEMBER(uwf_true_frame, sp),
						  UWF_MEMBER(uwf_true_frame, interrupted),
						  {0}};

struct uwf_snapshot *uwf_snapshot_create(const struct uwf_arch *arch)
{
	struct uwf_snapshot *snapshot = uwf_alloc(1, sizeof(*snapshot));
	snapshot->ref_count = 1;
	snapshot->arch = arch;
	return snapshot;
}

struct uwf_snapshot *uwf_snapshot_ref(struct uwf_snapshot *snapshot)
{
	snapshot->ref_count++;
	return snapshot;
}

void uwf_snapshot_unref(struct uwf_snapshot *snapshot)
{
	if (!snapshot || --snapshot->ref_count)
		return;
	uwf_layout_unref(snapshot->layout);
	uwf_memory_deinit(&snapshot->memory);
	uwf_bytes_deinit(&snapshot->xstate);
	free(snapshot->true_frames);
	uwf_trace_unref(snapshot->trace);
	uwf_code_names_deinit(&snapshot->code_names);
	uwf_bytes_deinit(&snapshot->unknown_records);
	free(snapshot);
}

struct uwf_snapshot *uwf_snapshot_clone(const struct uwf_snapshot *snapshot)
{
	struct uwf_snapshot *copy = uwf_alloc_copy(snapshot, sizeof(*snapshot));
	copy->ref_count = 1;
	copy->stack = (struct uwf_region){0};
	uwf_layout_ref(copy->layout);
	if (copy->trace)
		copy->trace->ref_count++;
	copy->memory = (struct uwf_memory){0};
	uwf_memory_add_except(&copy->memory, &snapshot->memory, (struct uwf_range){0});
	copy->true_frames = uwf_alloc_copy(
		snapshot->true_frames, snapshot->true_frame_count * sizeof(*snapshot->true_frames));
	copy->code_names = uwf_code_names_clone(&snapshot->code_names);
	copy->xstate = copy->unknown_records = (struct uwf_bytes){0};
	uwf_bytes_put(&copy->xstate, snapshot->xstate.data, snapshot->xstate.size);
	uwf_bytes_put(&copy->unknown_records, snapshot->unknown_records.data,
		      snapshot->unknown_records.size);
	return copy;
}

struct uwf_layout *uwf_snapshot_detach_layout(struct uwf_snapshot *snapshot)
{
	struct uwf_layout *own = uwf_layout_clone(snapshot->layout);
	uwf_layout_unref(snapshot->layout);
	return snapshot->layout = own;
}

void uwf_snapshot_take_signal_frame(struct uwf_snapshot *snapshot,
				    const struct uwf_signal_frame *frame)
{
	for (unsigned reg = 0; reg < snapshot->arch->reg_count; reg++) {
		if (!uwf_regs_has(&frame->regs, reg))
			continue;
		if (!uwf_regs_has(&snapshot->regs, reg))
			uwf_regs_set(&snapshot->regs, reg, frame->regs.value[reg]);
		else if (snapshot->regs.value[reg] != frame->regs.value[reg])
			uwf_regs_set(&snapshot->delivered_regs, reg, frame->regs.value[reg]);
	}
	snapshot->knows_signal_stack = true;
	snapshot->signal_stack = frame->signal_stack;
	if (frame->xstate.size) {
		snapshot->xstate.size = 0;
		snapshot->arch->clean_xstate(frame->xstate, &snapshot->xstate);
	}
}

bool uwf_snapshot_find_record(const struct uwf_snapshot *snapshot, uint32_t tag,
			      struct uwf_reader *body_out)
{
	struct uwf_reader records =
		uwf_reader_over(snapshot->unknown_records.data, snapshot->unknown_records.size);
	for (struct uwf_record record; uwf_record_next(&records, &record);)
		if (record.tag == tag) {
			*body_out = record.body;
			return true;
		}
	return false;
}

static void encode_true_stack(const struct uwf_snapshot *snapshot, struct uwf_bytes *out)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_TRUE_STACK);
	uwf_bytes_put_u32(out, (uint32_t)snapshot->true_frame_count);
	UWF_EACH(true_frame, snapshot->true_frames, snapshot->true_frame_count)
		uwf_members_put(out, frame_members, true_frame);
	uwf_record_end(out, body_off);
}

static void decode_true_stack(struct uwf_snapshot *snapshot, struct uwf_reader *body)
{
	snapshot->true_frame_count = uwf_reader_count(body, 2 * UWF_WORD_SIZE + 1);
	snapshot->true_frames = uwf_alloc_resize(snapshot->true_frames, snapshot->true_frame_count,
						 sizeof(*snapshot->true_frames));
	UWF_EACH(true_frame, snapshot->true_frames, snapshot->true_frame_count)
		uwf_members_read(body, frame_members, true_frame);
}

void uwf_snapshot_encode(const struct uwf_snapshot *snapshot, struct uwf_bytes *out)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_THREAD);
	uwf_bytes_put_u32(out, snapshot->arch->machine);
	uwf_bytes_put(out, &snapshot->layout->id, UWF_ID_SIZE);
	uwf_bytes_put_u32(out, snapshot->signal);
	uwf_regs_encode(&snapshot->regs, out);
	uwf_record_end(out, body_off);
	if (snapshot->delivered_regs.known) {
		body_off = uwf_record_begin(out, UWF_TAG_DELIVERED_REGS);
		uwf_regs_encode(&snapshot->delivered_regs, out);
		uwf_record_end(out, body_off);
	}
	if (snapshot->has_siginfo)
		uwf_record_put(out, UWF_TAG_SIGINFO, snapshot->siginfo, UWF_SIGINFO_SIZE);
	if (snapshot->knows_signal_stack)
		uwf_record_put(out, UWF_TAG_SIGNAL_STACK, &snapshot->signal_stack,
			       sizeof(snapshot->signal_stack));
	if (snapshot->xstate.size)
		uwf_record_put(out, UWF_TAG_XSTATE, snapshot->xstate.data, snapshot->xstate.size);
	if (snapshot->true_frame_count)
		encode_true_stack(snapshot, out);
	uwf_code_names_encode(&snapshot->code_names, out);
	if (snapshot->trace)
		uwf_trace_encode(snapshot->trace, out);
	uwf_memory_encode(&snapshot->memory, out);
	uwf_bytes_put(out, snapshot->unknown_records.data, snapshot->unknown_records.size);
}

static struct uwf_error *decode_thread(struct uwf_snapshot *snapshot, struct uwf_reader *reader,
				       const struct uwf_id_set *layouts)
{
	struct uwf_record record;
	if (!uwf_record_next(reader, &record) || record.tag != UWF_TAG_THREAD)
		return uwf_error_create("a snapshot has no registers");
	uint32_t machine = uwf_reader_u32(&record.body);
	snapshot->arch = machine <= UINT16_MAX ? uwf_arch_find((uint16_t)machine) : NULL;
	if (!snapshot->arch)
		return uwf_error_hint(uwf_error_create("ELF machine %u is not supported", machine),
				      "Open it with a newer unwindfuzz.");
	struct uwf_id layout_id;
	uwf_reader_copy(&record.body, &layout_id, UWF_ID_SIZE);
	snapshot->signal = uwf_reader_u32(&record.body);
	uwf_regs_decode(&record.body, snapshot->arch, &snapshot->regs);
	struct uwf_layout *layout = uwf_id_set_find(layouts, &layout_id);
	if (record.body.failed || snapshot->signal > UWF_SIGNAL_MAX || !layout)
		return uwf_error_create("a snapshot is malformed, or its mappings are missing");
	snapshot->layout = uwf_layout_ref(layout);
	return NULL;
}

static struct uwf_error *decode_record(void *context, struct uwf_record *record)
{
	struct uwf_snapshot *snapshot = context;
	struct uwf_reader *body = &record->body;
	switch (record->tag) {
	case UWF_TAG_DELIVERED_REGS:
		uwf_regs_decode(body, snapshot->arch, &snapshot->delivered_regs);
		return NULL;
	case UWF_TAG_SIGINFO:
		snapshot->has_siginfo = true;
		uwf_reader_copy(body, snapshot->siginfo, UWF_SIGINFO_SIZE);
		return NULL;
	case UWF_TAG_SIGNAL_STACK:
		snapshot->knows_signal_stack = true;
		uwf_reader_copy(body, &snapshot->signal_stack, sizeof(snapshot->signal_stack));
		return NULL;
	case UWF_TAG_XSTATE:
		body->failed = snapshot->xstate.size || body->size > UWF_XSTATE_MAX_SIZE;
		uwf_bytes_put(&snapshot->xstate, body->data, body->size);
		return NULL;
	case UWF_TAG_TRUE_STACK:
		decode_true_stack(snapshot, body);
		return NULL;
	case UWF_TAG_CODE_NAME:
		uwf_code_names_decode_one(&snapshot->code_names, body);
		return NULL;
	case UWF_TAG_TRACE:
	case UWF_TAG_PACKETS:
		uwf_trace_decode(&snapshot->trace, record);
		return NULL;
	case UWF_TAG_REGION:
		uwf_memory_decode_region(&snapshot->memory, body);
		return NULL;
	default:
		uwf_record_put(&snapshot->unknown_records, record->tag, body->data, body->size);
		return uwf_record_skip(record);
	}
}

struct uwf_error *uwf_snapshot_decode(struct uwf_reader body, const struct uwf_id_set *layouts,
				      bool borrow, struct uwf_snapshot **snapshot_out)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = uwf_snapshot_create(NULL);
	snapshot->memory.borrowed = borrow;
	UWF_TRY(decode_thread(snapshot, &body, layouts));
	UWF_TRY(uwf_record_each(body, decode_record, snapshot));
	*snapshot_out = UWF_TAKE(snapshot);
	return NULL;
}
