#include "report/describe/trace.h"

#include "base/text.h"
#include "core/branch/edited.h"
#include "core/branch/edited_packets.h"
#include "core/branch/oddities.h"
#include "core/branch/perf/flags.h"
#include "fuzz/output/json_value.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct uwf_trace_counts uwf_trace_count(const struct uwf_case *kase)
{
	UWF_AUTO(uwf_edited_trace_deinit) struct uwf_edited_trace edited = {0};
	UWF_AUTO(uwf_edited_packets_deinit) struct uwf_edited_packets packets = {0};
	uwf_edited_trace_make(&edited, kase->snapshot->trace, &kase->edits);
	uwf_edited_packets_make(&packets, &kase->snapshot->trace->packets, &kase->edits);
	struct uwf_trace_counts counts = {edited.items.count, .packets_size = packets.stream.size};
	struct uwf_id_set threads = {0};
	UWF_EACH(item, edited.items.items, edited.items.count) {
		const struct uwf_branch_record *record = &item->record;
		struct uwf_id key = uwf_id_of_number((uint32_t)record->tid);
		counts.thread_count += uwf_id_set_note(&threads, &key);
		counts.error_count += record->type == UWF_BRANCH_TYPE_ERROR;
	}
	uwf_id_set_clear(&threads, free);
	return counts;
}

char *uwf_trace_summary(const struct uwf_case *kase)
{
	struct uwf_trace_counts counts = uwf_trace_count(kase);
	struct uwf_bytes text = {0};
	uwf_bytes_printf(&text, "branch trace of ");
	if (counts.record_count || !counts.packets_size)
		uwf_bytes_printf(&text, "%zu record%s%s", UWF_COUNTED(counts.record_count),
				 counts.packets_size ? " and " : "");
	if (counts.packets_size)
		uwf_bytes_printf(&text, "%zu byte%s of Intel PT", UWF_COUNTED(counts.packets_size));
	return uwf_bytes_text(&text);
}

static const char *kind_name(const struct uwf_edit *edit)
{
	static const char *const names[] = {
		[UWF_EDIT_WINDOW] = "window",	     [UWF_EDIT_GAP] = "gap",
		[UWF_EDIT_ERROR] = "error",	     [UWF_EDIT_FREEZE] = "freeze",
		[UWF_EDIT_REWIND] = "rewind",	     [UWF_EDIT_BRANCH] = "branch",
		[UWF_EDIT_FLAGS] = "flags",	     [UWF_EDIT_THREAD] = "thread",
		[UWF_EDIT_SYMBOL] = "symbol",	     [UWF_EDIT_WORDS] = "words",
		[UWF_EDIT_EVENT] = "event",	     [UWF_EDIT_TEAR] = "tear",
		[UWF_EDIT_PT_WINDOW] = "window",     [UWF_EDIT_PT_GAP] = "gap",
		[UWF_EDIT_PT_OVERFLOW] = "overflow", [UWF_EDIT_PT_TIMING] = "timing",
		[UWF_EDIT_PT_STRAY] = "stray",	     [UWF_EDIT_PT_CUT] = "cut",
		[UWF_EDIT_PT_FLIP] = "flip",
	};
	return edit->kind < UWF_COUNT(names) && names[edit->kind] ? names[edit->kind] : "other";
}

static char *describe_insertion(const struct uwf_edit *edit)
{
	static const char *const timings[UWF_ERROR_TIMING_COUNT] = {
		"at its time", "at the time of the one before", "with no time", "in no thread"};
	static const char *const events[] = {"a sample", "a cbr event", "a psb event"};
	struct uwf_branch_record record = {0};
	if (edit->kind == UWF_EDIT_ERROR)
		return uwf_alloc_format(
			"the error '%s' comes before it, %s", uwf_trace_error_message(edit->value),
			timings[edit->size < UWF_ERROR_TIMING_COUNT ? edit->size : 0]);
	if (edit->kind == UWF_EDIT_EVENT)
		return uwf_alloc_format("%s comes before it",
					events[edit->value % UWF_COUNT(events)]);
	if (uwf_edit_is_of_packets(edit))
		return uwf_alloc_format("a packet comes before it: %s, payload 0x%" PRIx64,
					uwf_inserted_packet_name(edit),
					uwf_inserted_packet_payload(edit));
	uwf_edit_set_flags(edit, &record);
	struct uwf_perf_flags_text flags = uwf_perf_flags_format(&record);
	for (size_t end = strlen(flags.text); end && flags.text[end - 1] == ' ';)
		flags.text[--end] = '\0';
	return edit->kind == UWF_EDIT_FLAGS
		       ? uwf_alloc_format("it becomes '%s'", flags.text)
		       : uwf_alloc_format("a '%s' comes before it", flags.text);
}

static char *describe_symbol(const struct uwf_edit *edit)
{
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	const struct uwf_name *name = uwf_odd_symbol(&names, edit->value);
	return uwf_alloc_format("its %s is named '%.64s'%s", edit->size ? "source" : "destination",
				name ? name->text : "[unknown]",
				name && name->size > 64 ? ", and so on" : "");
}

char *uwf_trace_edit_change(const struct uwf_edit *edit)
{
	switch (edit->kind) {
	case UWF_EDIT_WINDOW:
	case UWF_EDIT_PT_WINDOW:
		return uwf_alloc_format("only %" PRIu64 " from here on are kept", edit->value);
	case UWF_EDIT_GAP:
	case UWF_EDIT_PT_GAP:
		return uwf_alloc_format("%" PRIu64 " from here on are lost", edit->value);
	case UWF_EDIT_FREEZE:
		return uwf_alloc_format("the next %" PRIu64 " have its time", edit->value);
	case UWF_EDIT_REWIND:
		return uwf_alloc_format("it is %" PRIu64 " ns earlier%s", edit->value,
					edit->size ? ", as are all after it" : "");
	case UWF_EDIT_THREAD:
		return uwf_alloc_format("another thread runs %" PRIu64 " from here on too",
					edit->value);
	case UWF_EDIT_SYMBOL:
		return describe_symbol(edit);
	case UWF_EDIT_WORDS:
		return uwf_alloc_format("its flags read '%s'", uwf_odd_words(edit->value));
	case UWF_EDIT_TEAR:
		return uwf_alloc_format("its text ends after %" PRIu64 " bytes", edit->value);
	case UWF_EDIT_PT_OVERFLOW:
		return uwf_alloc_string("an overflow lasts from here to the next PSB");
	case UWF_EDIT_PT_CUT:
		return uwf_alloc_format("the stream ends %" PRIu64 " bytes into it", edit->value);
	case UWF_EDIT_PT_FLIP:
		return uwf_alloc_format("it is XORed with 0x%" PRIx64, edit->value);
	default:
		return describe_insertion(edit);
	}
}

char *uwf_trace_edit_place(const struct uwf_edit *edit)
{
	return uwf_alloc_format("%s %" PRIu64, uwf_edit_is_of_packets(edit) ? "packet" : "record",
				edit->where + 1);
}

void uwf_trace_describe_json(const struct uwf_case *kase, json_t *object)
{
	const struct uwf_trace *trace = kase->snapshot->trace;
	json_object_set_new(object, "kind", json_string(trace ? "branch-trace" : "snapshot"));
	if (!trace)
		return;
	json_t *edits = json_array();
	UWF_EACH(edit, kase->edits.items, kase->edits.count) {
		UWF_AUTO(uwf_freep) char *place = uwf_trace_edit_place(edit);
		UWF_AUTO(uwf_freep) char *change = uwf_trace_edit_change(edit);
		json_array_append_new(
			edits, json_pack("{ss ss so so so}", "kind", kind_name(edit), "place",
					 place, "value", uwf_json_addr(edit->value), "class",
					 uwf_json_text(edit->class ? (char[]){(char)edit->class, 0}
								   : NULL),
					 "change", uwf_json_text(change)));
	}
	struct uwf_trace_counts counts = uwf_trace_count(kase);
	json_object_update_new(object, json_pack("{so sI sI sI sI sb}", "edits", edits, "records",
						 (json_int_t)counts.record_count, "threads",
						 (json_int_t)counts.thread_count, "errors",
						 (json_int_t)counts.error_count, "pt_bytes",
						 (json_int_t)counts.packets_size, "true_stacks",
						 uwf_trace_knows_stacks(trace)));
}

json_t *uwf_trace_lines_json(const struct uwf_case *kase)
{
	UWF_AUTO(uwf_edited_trace_deinit) struct uwf_edited_trace edited = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_edited_trace_make(&edited, kase->snapshot->trace, &kase->edits);
	json_t *lines = json_array();
	UWF_EACH(item, edited.items.items, uwf_min(edited.items.count, UWF_RECORDS_SHOWN_MAX))
		json_array_append_new(lines, uwf_json_text(uwf_trace_item_line(item, &text)));
	return lines;
}
