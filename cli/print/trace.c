#include "cli/print/trace.h"

#include "base/text.h"
#include "cli/common/console.h"
#include "core/branch/edited.h"
#include "core/branch/edited_packets.h"
#include "corpus/digest.h"
#include "report/describe/trace.h"
#include <inttypes.h>
#include <stdlib.h>

enum { BYTES_SHOWN_MAX = 256, BYTES_PER_LINE = 32, ORIGINS_SHOWN_MAX = 5 };

static void print_true_stack(const struct uwf_trace *trace, uint32_t number)
{
	enum { FRAMES_SHOWN_MAX = 8 };
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const struct uwf_trace_stack *stack = &trace->stacks.items[number];
	for (size_t i = 0; stack->depth && i < FRAMES_SHOWN_MAX;
	     i++, stack = &trace->stacks.items[stack->caller])
		uwf_bytes_printf(&text, "%s%s", i ? " < " : "",
				 stack->name ? stack->name->text : "[unknown]");
	uwf_print_line("          true stack: %s%s", uwf_bytes_text(&text),
		       stack->depth ? " < ..." : "");
}

static void print_records(const struct uwf_case *kase)
{
	UWF_AUTO(uwf_edited_trace_deinit) struct uwf_edited_trace edited = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_edited_trace_make(&edited, kase->snapshot->trace, &kase->edits);
	if (!edited.items.count)
		return;
	uwf_print_heading("Records, as a decoder gets them");
	for (size_t i = 0; i < uwf_min(edited.items.count, UWF_RECORDS_SHOWN_MAX); i++) {
		const struct uwf_trace_item *item = &edited.items.items[i];
		uwf_print_line("  %4zu  %s", i + 1, uwf_trace_item_line(item, &text));
		if (item->after != item->before && item->after && !item->record.flags)
			print_true_stack(kase->snapshot->trace, item->after);
	}
	if (edited.items.count > UWF_RECORDS_SHOWN_MAX)
		uwf_print_line("  and %zu more, which 'export --format perf' writes",
			       edited.items.count - UWF_RECORDS_SHOWN_MAX);
}

static void print_packets(const struct uwf_case *kase)
{
	UWF_AUTO(uwf_edited_packets_deinit) struct uwf_edited_packets edited = {0};
	uwf_edited_packets_make(&edited, &kase->snapshot->trace->packets, &kase->edits);
	const struct uwf_bytes *stream = &edited.stream;
	if (!stream->size)
		return;
	uwf_print_heading(NULL);
	uwf_print_line("Intel PT, as a decoder gets it, with %" PRIu64 " bytes of code",
		       uwf_memory_size(&kase->snapshot->memory));
	for (size_t off = 0; off < uwf_min(stream->size, BYTES_SHOWN_MAX); off += BYTES_PER_LINE) {
		char hex[2 * BYTES_PER_LINE + 1];
		uwf_hex_encode(stream->data + off, uwf_min(stream->size - off, BYTES_PER_LINE),
			       hex);
		uwf_print_line("  %04zx  %s", off, hex);
	}
	if (stream->size > BYTES_SHOWN_MAX)
		uwf_print_line("  and %zu more bytes, which 'export --format pt' writes",
			       stream->size - BYTES_SHOWN_MAX);
}

void uwf_trace_print(const struct uwf_case *kase)
{
	UWF_AUTO(uwf_freep) char *summary = uwf_trace_summary(kase);
	struct uwf_trace_counts counts = uwf_trace_count(kase);
	uwf_print_heading("What was recorded");
	uwf_print_line("  a %s", summary);
	if (counts.record_count)
		uwf_print_line("  %zu thread%s, %zu decode error%s, true stacks %s",
			       counts.thread_count, uwf_plural(counts.thread_count),
			       counts.error_count, uwf_plural(counts.error_count),
			       uwf_trace_knows_stacks(kase->snapshot->trace) ? "known"
									     : "not known");
	UWF_EACH(origin, kase->origins.items, uwf_min(kase->origins.count, ORIGINS_SHOWN_MAX))
		uwf_print_line("  from %s (%s)", origin->name, origin->source);
	print_records(kase);
	print_packets(kase);
}

struct uwf_error *uwf_trace_refuse(const struct uwf_case *kase, const char *what)
{
	if (!kase->snapshot->trace)
		return NULL;
	return uwf_error_hint(
		uwf_error_create("%s needs a snapshot, and case %s is a branch trace", what,
				 uwf_case_short_id(kase).text),
		"'export --format perf' gives its text, and 'minimize' cuts a finding down.");
}
