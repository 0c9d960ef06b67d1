// Android's debuggerd, in a tombstone file or in logcat.
#include "base/text.h"
#include "capture/logs/rows.h"

#include <string.h>

static const struct uwf_log_rows near_rows = {.unit_sizes = 8, .row_size = 16};
static const struct uwf_log_rows stack_rows = {.unit_sizes = 8, .row_size = 8};

/** An address is printed in two halves, and a mapping's end is its last byte. */
static bool take_mapping(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const struct uwf_pattern_field *fields = match->fields;
	uint64_t start = fields[0].value << 32 | fields[1].value;
	uint64_t last = fields[2].value << 32 | fields[3].value;
	return uwf_log_read_mapping(scan, match, uwf_range_between(start, last + 1), fields[4].text,
				    fields[5].value);
}

static bool take_mappings_start(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uwf_log_take_mappings_start(scan, match);
	scan->report->declared_mapping_count = match->fields[0].value;
	return true;
}

/** Its pc is relative to its module. "PATH (offset N) (FUNCTION+N) (BuildId: ID)" follows that. */
static bool take_frame(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uwf_log_scan_break(scan);
	const char *at = match->end;
	while (*(at += strcspn(at, "(#\n")) == '(' &&
	       (uwf_text_starts(at, "(offset ") || uwf_text_starts(at, "(deleted)")))
		at++;
	bool is_named = *at == '(' && !match->fields[0].value && !uwf_text_starts(at, "(BuildId");
	uwf_log_report_name_function(scan->report, is_named ? at + 1 : "");
	return true;
}

static const struct uwf_log_rule rules[] = {
	{"pid: %d, tid: %d, name:", .facts = {UWF_FACT_PID, UWF_FACT_TID}, .opens = true},
	{"pid: %d, ppid: %d, tid: %d, name:", .facts = {UWF_FACT_PID, 0, UWF_FACT_TID},
	 .opens = true},
	// libc logs this before debuggerd repeats it.
	{.pattern = "Fatal signal %d"},
	{"signal %d (%w), code %d (%*), fault addr 0x%u",
	 .facts = {UWF_FACT_SIGNAL, 0, UWF_FACT_CODE, UWF_FACT_ADDR}},
	{"signal %d (%w), code %d (", .facts = {UWF_FACT_SIGNAL, 0, UWF_FACT_CODE}},
	{"#%d pc %x", .take = take_frame},
	{"r0 %8 r1 %8", .refusal = UWF_LOG_FOREIGN},
	{"eax %8 ebx %8", .refusal = UWF_LOG_FOREIGN},
	{"%r %W", .take = uwf_log_take_reg},
	{"%r %x", .take = uwf_log_take_damaged_reg},

	{"memory near %w", .rows = &near_rows},
	{"code around %w", .rows = &near_rows},
	{"stack:", .rows = &stack_rows},
	{"%W", .take = uwf_log_take_row},

	{"memory map (%d entries):", .take = take_mappings_start},
	{"memory map:", .take = uwf_log_take_mappings_start},
	{"%8'%8-%8'%8 %p %x %x", .take = take_mapping},
	{0},
};

const struct uwf_log_dialect uwf_log_tombstone = {
	.name = "tombstone",
	.rules = rules,
	.advice =
		"Import a 64-bit process's report with its registers, as /data/tombstones has it.",
	.guarded = true,
	.interleaves = true,
};
