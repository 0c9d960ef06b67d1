#include "core/branch/perf_writer.h"

#include "core/branch/perf_flags.h"

#include <inttypes.h>

static void put_name(struct uwf_bytes *text, const struct uwf_name *name, const char *otherwise)
{
	for (const char *at = name ? name->text : otherwise; *at; at++)
		uwf_bytes_put_u8(text, *at == '\n' || *at == '\r' ? ' ' : (uint8_t)*at);
}

static void put_time(struct uwf_bytes *text, uint64_t ns)
{
	uwf_bytes_printf(text, "%" PRIu64 ".%09" PRIu64, ns / 1000000000, ns % 1000000000);
}

static void put_location(struct uwf_bytes *text, const struct uwf_branch_location *location)
{
	uwf_bytes_printf(text, "%16" PRIx64 " ", location->addr);
	put_name(text, location->symbol, "[unknown]");
	if (location->symbol)
		uwf_bytes_printf(text, "+0x%" PRIx64, location->symbol_off);
	uwf_bytes_put(text, " (", 2);
	put_name(text, location->dso, "[unknown]");
	uwf_bytes_put_u8(text, ')');
}

static void put_error(struct uwf_bytes *text, const struct uwf_branch_record *record)
{
	uwf_bytes_printf(text, " instruction trace error type %" PRIu32, record->error_type);
	if (!record->untimed) {
		uwf_bytes_printf(text, " time ");
		put_time(text, record->ns);
	}
	uwf_bytes_printf(text, " cpu %d pid %d tid %d ip %#" PRIx64 " code %" PRIu32 ": ",
			 record->error_cpu, record->pid, record->tid, record->from.addr,
			 record->error_code);
	put_name(text, record->text, "");
}

static void put_header(struct uwf_bytes *text, const struct uwf_branch_record *record,
		       uint64_t period, const char *usual_event)
{
	uwf_bytes_printf(text, "%5d/%-5d ", record->pid, record->tid);
	put_time(text, record->ns);
	uwf_bytes_printf(text, ": %10" PRIu64 " ", period);
	put_name(text, record->event, usual_event);
	uwf_bytes_put(text, ": ", 2);
}

static void put_branch(struct uwf_bytes *text, const struct uwf_branch_record *record)
{
	put_header(text, record, 1, "branches");
	uwf_bytes_printf(text, "  %-21s ", uwf_perf_flags_format(record).text);
	put_location(text, &record->from);
	uwf_bytes_put(text, " => ", 4);
	put_location(text, &record->to);
}

static void put_event(struct uwf_bytes *text, const struct uwf_branch_record *record,
		      const char *usual_event)
{
	put_header(text, record, record->period, usual_event);
	put_name(text, record->text, "");
	for (size_t i = 0; i < record->stack_count; i++) {
		uwf_bytes_put(text, "\n\t", 2);
		put_location(text, &record->stack[i]);
	}
	if (record->stack_count)
		uwf_bytes_put_u8(text, '\n');
}

void uwf_perf_write(const struct uwf_branch_record *record, struct uwf_bytes *text)
{
	switch (record->type) {
	case UWF_BRANCH_TYPE_BRANCH:
		put_branch(text, record);
		break;
	case UWF_BRANCH_TYPE_ERROR:
		put_error(text, record);
		break;
	case UWF_BRANCH_TYPE_SAMPLE:
		put_event(text, record, "cycles");
		break;
	case UWF_BRANCH_TYPE_EVENT:
		put_event(text, record, "cbr");
		break;
	case UWF_BRANCH_TYPE_SYNC:
		put_event(text, record, "psb");
		break;
	}
	uwf_bytes_put_u8(text, '\n');
}
