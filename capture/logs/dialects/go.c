// The Go runtime's fatal signals and panics: sighandler(), dumpregs() and tracebackHexdump().
#include "capture/logs/rows.h"

#include <ctype.h>
#include <string.h>

static const struct uwf_log_rows stack_rows = {.unit_sizes = 8, .row_size = 16, .prefixed = true};

/** With a third column, the line is gdb's. */
static bool take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const char *end = match->end;
	return (*end != ' ' || !end[1] || isalpha((unsigned char)end[1]) || end[1] == '"') &&
	       uwf_log_take_reg(scan, match);
}

/** A frame is "FUNCTION(ARGUMENTS)" on one line, and its place and its pc on the next. */
static bool take_frame(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!uwf_log_scan_is_at(scan, match->fields[2].value) || scan->report->has_top_frame)
		return false;
	const char *end = memrchr(scan->last_end, '(', (size_t)(match->start - scan->last_end));
	const char *start = end;
	while (start && start > scan->last_end && !strchr(" \n\"", start[-1]))
		start--;
	UWF_FORMAT(name, "%.*s", (int)uwf_min((size_t)(end - start), UWF_LOG_FUNCTION_SIZE),
		   start ? start : "");
	uwf_log_report_name_function(scan->report, name);
	return true;
}

static const struct uwf_log_rule rules[] = {
	{"%s: %*PC=0x%x m=%d sigcode=%d addr=0x%u",
	 .facts = {UWF_FACT_SIGNAL, UWF_FACT_PC, 0, UWF_FACT_CODE, UWF_FACT_ADDR}},
	{"%s: %*PC=0x%x m=%d sigcode=%d",
	 .facts = {UWF_FACT_SIGNAL, UWF_FACT_PC, 0, UWF_FACT_CODE}},
	{"[signal %s: %*code=0x%x addr=0x%x pc=0x%x]",
	 .facts = {UWF_FACT_SIGNAL, UWF_FACT_CODE, UWF_FACT_ADDR, UWF_FACT_PC}},
	{"stack: frame={sp:0x%x, fp:0x%x} stack=[0x%x,0x%x)", .rows = &stack_rows},
	{"fp=0x%x sp=0x%x pc=0x%x", .take = take_frame},
	{"0x%W:", .take = uwf_log_take_row},
	{"%r 0x%u", .take = take_reg},
	{0},
};

const struct uwf_log_dialect uwf_log_go = {
	.name = "go",
	.rules = rules,
	.advice = "Import all that the program printed, from the signal's name to the registers.",
	.r_is_x = true,
	.guarded = true,
};
