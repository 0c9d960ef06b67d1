#include "core/branch/perf/writer.h"

#include "core/branch/perf/flags.h"

#include <inttypes.h>
#include <string.h>

enum { ID_WIDTH = 5, PERIOD_WIDTH = 10, FLAGS_WIDTH = 21 };

static void put_name(struct uwf_bytes *text, const struct uwf_name *name, const char *otherwise)
{
	size_t size = name ? name->size : strlen(otherwise);
	uint8_t *copy = memcpy(uwf_bytes_extend(text, size), name ? name->text : otherwise, size);
	for (size_t i = 0; i < size; i++)
		if (copy[i] == '\n' || copy[i] == '\r')
			copy[i] = ' ';
}

static void pad(struct uwf_bytes *text, size_t end_off)
{
	size_t count = end_off > text->size ? end_off - text->size : 0;
	memset(uwf_bytes_extend(text, count + 1), ' ', count + 1);
}

static void put_id(struct uwf_bytes *text, int32_t id, size_t width)
{
	if (id < 0)
		uwf_bytes_printf(text, "%*d", (int)width, id);
	else
		uwf_bytes_put_number(text, (uint64_t)id, 10, width, ' ');
}

static void put_time(struct uwf_bytes *text, uint64_t ns)
{
	uwf_bytes_put_number(text, ns / 1000000000, 10, 0, 0);
	uwf_bytes_put_u8(text, '.');
	uwf_bytes_put_number(text, ns % 1000000000, 10, 9, '0');
}

static void put_location(struct uwf_bytes *text, const struct uwf_branch_location *location)
{
	uwf_bytes_put_number(text, location->addr, 16, 16, ' ');
	uwf_bytes_put_u8(text, ' ');
	put_name(text, location->symbol, "[unknown]");
	if (location->symbol) {
		uwf_bytes_put(text, "+0x", 3);
		uwf_bytes_put_number(text, location->symbol_off, 16, 0, 0);
	}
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
	put_id(text, record->pid, ID_WIDTH);
	uwf_bytes_put_u8(text, '/');
	size_t column_off = text->size;
	put_id(text, record->tid, 0);
	pad(text, column_off + ID_WIDTH);
	put_time(text, record->ns);
	uwf_bytes_put(text, ": ", 2);
	uwf_bytes_put_number(text, period, 10, PERIOD_WIDTH, ' ');
	uwf_bytes_put_u8(text, ' ');
	put_name(text, record->event, usual_event);
	uwf_bytes_put(text, ": ", 2);
}

static void put_branch(struct uwf_bytes *text, const struct uwf_branch_record *record)
{
	put_header(text, record, 1, "branches");
	uwf_bytes_put(text, "  ", 2);
	size_t column_off = text->size;
	if (record->flags)
		put_name(text, record->text, uwf_perf_flags_format(record).text);
	else
		put_name(text, record->text, uwf_branch_kind_name(record->kind));
	pad(text, column_off + FLAGS_WIDTH);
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
