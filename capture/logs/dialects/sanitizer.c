// A deadly signal under ASan, UBSan, MSan or TSan: ReportDeadlySignal() in compiler-rt.
#include "base/text.h"
#include "capture/logs/rows.h"

#include <signal.h>

static const struct uwf_log_rows code_row = {.unit_sizes = 1, .row_size = 16};

static bool take_overflow(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	struct uwf_log_facts facts = {0};
	uwf_log_facts_set(&facts, UWF_FACT_SIGNAL, SIGSEGV);
	uwf_log_facts_set(&facts, UWF_FACT_ADDR, match->fields[0].value);
	uwf_log_scan_break(scan);
	uwf_log_scan_add(scan, &facts);
	return true;
}

static bool has_headline(const struct uwf_log_scan *scan)
{
	return scan->report && uwf_log_facts_has(&scan->report->facts, UWF_FACT_PC);
}

static bool take_code(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	return has_headline(scan) &&
	       uwf_log_read_row(scan, match,
				scan->report->facts.regs[0].value[uwf_log_arches[0]->pc_reg],
				&code_row);
}

/** Later stacks, such as that of the thread's creation, start at #0 too. */
static bool take_top_frame(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!has_headline(scan) || uwf_log_scan_is_far(scan, match))
		return false;
	uwf_log_report_name_function(scan->report,
				     uwf_text_starts(match->end, " in ") ? match->end + 4 : "");
	return true;
}

/** lldb and Breakpad print registers in this way too, for any frame. */
static bool take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	return has_headline(scan) && !scan->report->has_dump && uwf_log_take_reg(scan, match);
}

static const struct uwf_log_rule rules[] = {
	{"==%d==~ERROR:", .facts = {UWF_FACT_PID}, .opens = true},
	{"%s on unknown address 0x%x (", .facts = {UWF_FACT_SIGNAL, UWF_FACT_ADDR}},
	{"%s on unknown address (", .facts = {UWF_FACT_SIGNAL}},
	{"stack-overflow on address 0x%x (", .take = take_overflow},
	{"on address 0x%x at pc 0x", .refusal = "is of a check that failed, not of a signal"},
	// A 64-bit address has at least 12 digits.
	{"pc 0x%8 %w 0x%8 %w 0x%8 T", .refusal = UWF_LOG_FOREIGN},
	{"pc 0x%x bp 0x%x sp 0x%x T", .facts = {UWF_FACT_PC, UWF_FACT_FP, UWF_FACT_SP}},
	{"pc 0x%x sp 0x%x bp 0x%x T", .facts = {UWF_FACT_PC, UWF_FACT_SP, UWF_FACT_FP}},
	{"#0 0x%x", .take = take_top_frame},
	{"instruction bytes at pc:", .take = take_code},
	{"%r = 0x%W", .take = take_reg},
	{"%r = 0", .take = uwf_log_take_damaged_reg},
	{0},
};

const struct uwf_log_dialect uwf_log_sanitizer = {
	.name = "sanitizer",
	.rules = rules,
	.advice =
		"Import a report of a signal, with the whole line that says 'on unknown address'.",
};
