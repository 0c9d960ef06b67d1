#include "core/branch/edited.h"

#include "core/branch/oddities.h"
#include "core/branch/perf/writer.h"

#include <stdlib.h>

/** Above any tid that Linux gives out. */
enum { OTHER_THREAD_STEP = 1 << 22, FLAGS_MASK = 2 * UWF_BRANCH_NOT_TAKEN - 1 };

void uwf_edited_trace_deinit(struct uwf_edited_trace *edited)
{
	free(edited->items.items);
	uwf_names_deinit(&edited->names);
}

struct uwf_range uwf_edits_window(const struct uwf_edits *edits, uint8_t kind, size_t count)
{
	for (size_t i = edits->count; i--;) {
		const struct uwf_edit *edit = &edits->items[i];
		if (edit->kind == kind && edit->where < count)
			return (struct uwf_range){edit->where,
						  uwf_min(edit->value, count - edit->where)};
	}
	return (struct uwf_range){0, count};
}

bool uwf_edit_has_extent(const struct uwf_edit *edit)
{
	return edit->kind == UWF_EDIT_WINDOW || edit->kind == UWF_EDIT_GAP ||
	       edit->kind == UWF_EDIT_FREEZE || edit->kind == UWF_EDIT_THREAD ||
	       edit->kind == UWF_EDIT_PT_WINDOW || edit->kind == UWF_EDIT_PT_GAP;
}

void uwf_edit_set_flags(const struct uwf_edit *edit, struct uwf_branch_record *record)
{
	record->kind = (enum uwf_branch_kind)(edit->value % 256 % UWF_BRANCH_KIND_COUNT);
	record->flags = edit->value / 256 & FLAGS_MASK;
	if (!record->kind && !(record->flags & (UWF_BRANCH_TRACE_START | UWF_BRANCH_TRACE_END)))
		record->kind = UWF_BRANCH_JMP;
}

static void make_error(struct uwf_edited_trace *edited, const struct uwf_edit *edit,
		       struct uwf_branch_record *record)
{
	record->type = UWF_BRANCH_TYPE_ERROR;
	record->error_type = 1;
	record->error_cpu = -1;
	record->error_code = (uint32_t)edit->value;
	record->text = uwf_names_intern_text(&edited->names, uwf_trace_error_message(edit->value));
	record->untimed = edit->size == UWF_ERROR_UNTIMED;
	if (edit->size == UWF_ERROR_NO_THREAD)
		record->pid = record->tid = -1;
	if (edit->size != UWF_ERROR_WITH_PREVIOUS || !edited->items.count)
		return;
	const struct uwf_branch_record *last = &edited->items.items[edited->items.count - 1].record;
	record->pid = last->pid;
	record->tid = last->tid;
	record->ns = last->ns;
}

static void make_event(struct uwf_edited_trace *edited, const struct uwf_edit *edit,
		       const struct uwf_branch_record *model, struct uwf_branch_record *record)
{
	static const enum uwf_branch_type types[] = {UWF_BRANCH_TYPE_SAMPLE, UWF_BRANCH_TYPE_EVENT,
						     UWF_BRANCH_TYPE_SYNC};
	record->type = types[edit->value % UWF_COUNT(types)];
	record->period = 1;
	if (record->type == UWF_BRANCH_TYPE_SAMPLE) {
		record->stack = &model->from;
		record->stack_count = 1;
		return;
	}
	record->text =
		uwf_names_intern_text(&edited->names, record->type == UWF_BRANCH_TYPE_EVENT
							      ? "cbr: 36 freq: 3591 MHz (133%)"
							      : "psb offs: 0x1000");
}

/** Adds the record that @edit puts beside @model at the time @ns, if it is of such a kind. */
static void insert(struct uwf_edited_trace *edited, const struct uwf_edit *edit,
		   const struct uwf_branch_record *model, uint64_t ns)
{
	struct uwf_branch_record record = {.pid = model->pid, .tid = model->tid, .ns = ns};
	if (edit->kind == UWF_EDIT_ERROR) {
		record.from.addr = model->from.addr;
		make_error(edited, edit, &record);
	} else if (edit->kind == UWF_EDIT_EVENT) {
		make_event(edited, edit, model, &record);
	} else if (edit->kind == UWF_EDIT_BRANCH) {
		uwf_edit_set_flags(edit, &record);
		if (!(record.flags & UWF_BRANCH_TRACE_START))
			record.from = model->to;
		if (!(record.flags & UWF_BRANCH_TRACE_END))
			record.to = model->from;
	} else {
		return;
	}
	*UWF_VECTOR_PUSH(edited->items) = (struct uwf_trace_item){.record = record};
}

/** A record that was changed no longer has a true stack. */
static void rewrite(struct uwf_edited_trace *edited, const struct uwf_edit *edit,
		    struct uwf_trace_item *item)
{
	struct uwf_branch_record *record = &item->record;
	bool is_branch = record->type == UWF_BRANCH_TYPE_BRANCH;
	if (edit->kind == UWF_EDIT_TEAR)
		item->torn_size = (uint32_t)uwf_min(uwf_max(edit->value, 1), UINT32_MAX);
	else if (is_branch && edit->kind == UWF_EDIT_FLAGS)
		uwf_edit_set_flags(edit, record);
	else if (is_branch && edit->kind == UWF_EDIT_WORDS)
		record->text = uwf_names_intern_text(&edited->names, uwf_odd_words(edit->value));
	else if (is_branch && edit->kind == UWF_EDIT_SYMBOL)
		(edit->size ? &record->from : &record->to)->symbol =
			uwf_odd_symbol(&edited->names, edit->value);
	else
		return;
	item->before = item->after = UWF_TRACE_STACK_UNKNOWN;
}

static uint64_t time_of(const struct uwf_trace *trace, const struct uwf_edits *edits, size_t index)
{
	uint64_t ns = trace->items.items[index].record.ns;
	UWF_EACH(edit, edits->items, edits->count) {
		if (edit->kind == UWF_EDIT_FREEZE && index && uwf_edit_covers(edit, index - 1))
			ns = trace->items.items[edit->where].record.ns;
		if (edit->kind == UWF_EDIT_REWIND &&
		    (edit->size ? index >= edit->where : index == edit->where))
			ns -= uwf_min(ns, edit->value);
	}
	return ns;
}

static void add_record(struct uwf_edited_trace *edited, const struct uwf_trace *trace,
		       const struct uwf_edits *edits, size_t index)
{
	struct uwf_trace_item item = trace->items.items[index];
	item.record.ns = time_of(trace, edits, index);
	bool is_lost = false;
	UWF_EACH(edit, edits->items, edits->count) {
		is_lost |= edit->kind == UWF_EDIT_GAP && uwf_edit_covers(edit, index);
		if (edit->where != index)
			continue;
		insert(edited, edit, &trace->items.items[index].record, item.record.ns);
		rewrite(edited, edit, &item);
	}
	UWF_EACH(edit, edits->items, edits->count) {
		if (edit->kind != UWF_EDIT_THREAD || !uwf_edit_covers(edit, index))
			continue;
		struct uwf_trace_item other = item;
		other.record.tid = (int32_t)((uint32_t)item.record.tid +
					     (edit->size + 1U) * OTHER_THREAD_STEP);
		*UWF_VECTOR_PUSH(edited->items) = other;
	}
	if (!is_lost)
		*UWF_VECTOR_PUSH(edited->items) = item;
}

void uwf_edited_trace_make(struct uwf_edited_trace *edited, const struct uwf_trace *trace,
			   const struct uwf_edits *edits)
{
	edited->items.count = 0;
	struct uwf_range window = uwf_edits_window(edits, UWF_EDIT_WINDOW, trace->items.count);
	size_t end = uwf_range_end(window);
	for (size_t index = window.start; index < end; index++)
		add_record(edited, trace, edits, index);
	for (size_t i = 0; window.size && i < edits->count; i++)
		if (edits->items[i].where == end)
			insert(edited, &edits->items[i], &trace->items.items[end - 1].record,
			       time_of(trace, edits, end - 1));
}

void uwf_trace_item_write(const struct uwf_trace_item *item, struct uwf_bytes *text)
{
	size_t start_off = text->size;
	uwf_perf_write(&item->record, text);
	if (!item->torn_size || item->torn_size >= text->size - start_off)
		return;
	text->size = start_off + item->torn_size;
	uwf_bytes_put_u8(text, '\n');
}

const char *uwf_trace_item_line(const struct uwf_trace_item *item, struct uwf_bytes *text)
{
	text->size = 0;
	uwf_trace_item_write(item, text);
	size_t size = 0;
	for (size_t i = 0; i < text->size; i++) {
		bool is_blank =
			text->data[i] == ' ' || text->data[i] == '\t' || text->data[i] == '\n';
		if (!is_blank || (size && text->data[size - 1] != ' '))
			text->data[size++] = is_blank ? ' ' : text->data[i];
	}
	text->size = size - (size > 0);
	return uwf_bytes_text(text);
}

void uwf_edited_trace_write(const struct uwf_edited_trace *edited, struct uwf_bytes *text)
{
	UWF_EACH(item, edited->items.items, edited->items.count)
		uwf_trace_item_write(item, text);
}
