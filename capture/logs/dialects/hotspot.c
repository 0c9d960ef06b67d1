// HotSpot's hs_err_pidN.log: VMError::report() and os::print_context() in OpenJDK.
#include "capture/logs/rows.h"

#include <string.h>

static const struct uwf_log_rows stack_rows = {.unit_sizes = 8, .row_size = 16};
static const struct uwf_log_rows code_rows = {.unit_sizes = 1 + 4, .row_size = 16};

static bool take_explanations(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	(void)match;
	uwf_log_scan_break(scan);
	scan->dump_yields = true;
	return true;
}

/** The frame's kind, then "[MODULE+OFFSET]", a compilation's number and tier, or neither. */
static bool take_top_frame(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	static const char *const leads[] = {" [%*] ", " %d %w ", " "};
	struct uwf_pattern_match lead;
	if (strlen(match->fields[0].text) == 1 &&
	    UWF_FIND(pattern, leads, UWF_COUNT(leads),
		     uwf_pattern_match(*pattern, match->end, &lead)) &&
	    lead.end[-1] == ' ' && *lead.end != '#')
		uwf_log_report_name_function(scan->report, lead.end);
	return true;
}

static bool take_mapping_count(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (scan->report)
		scan->report->declared_mapping_count = match->fields[0].value;
	return uwf_log_take_mappings_end(scan, match);
}

static const struct uwf_log_rule rules[] = {
	{"%s (0x%x) at pc=0x%W, pid=%d, tid=0x%x",
	 .facts = {UWF_FACT_SIGNAL, 0, UWF_FACT_PC, UWF_FACT_PID}},
	{"%s (0x%x) at pc=0x%W, pid=%d, tid=%d",
	 .facts = {UWF_FACT_SIGNAL, 0, UWF_FACT_PC, UWF_FACT_PID, UWF_FACT_TID}},
	{"%s (0x%x) at pc=0x%8, pid=", .opens = true, .refusal = UWF_LOG_FOREIGN},
	{"EXCEPTION_%w (0x%x) at pc=0x%W, pid=%d,", .facts = {0, 0, UWF_FACT_PC, UWF_FACT_PID}},
	{"Internal Error (%*pid=%d, tid=", .facts = {UWF_FACT_PID}, .opens = true,
	 .why_no_pc = "is of an internal error, and has no signal or registers"},
	{"Out of Memory Error (%*pid=%d, tid=", .facts = {UWF_FACT_PID}, .opens = true,
	 .why_no_pc = "is of a lack of memory, and has no signal or registers"},
	{"Problematic frame:%*# %w", .take = take_top_frame},
	{"Stack: [0x%x,0x%x], sp=0x%W", .facts = {0, 0, UWF_FACT_FRAME_SP}},
	{"si_signo: %d (%s), si_code: %d (%w), si_addr: 0x%W",
	 .facts = {0, UWF_FACT_SIGNAL, UWF_FACT_CODE, 0, UWF_FACT_ADDR}},
	{"si_signo: %d (%s), si_code: %d (", .facts = {0, UWF_FACT_SIGNAL, UWF_FACT_CODE}},
	{"si_signo=%s: si_errno=%d, si_code=%d (%w), si_addr=0x%W",
	 .facts = {UWF_FACT_SIGNAL, UWF_FACT_ERRNO, UWF_FACT_CODE, 0, UWF_FACT_ADDR}},

	{"Registers:", .heads_regs = true},
	{"Register to memory mapping:", .take = take_explanations},
	{"CSGSFS=0x%W", .take = uwf_log_take_selectors},
	{"%R~=0x%W", .take = uwf_log_take_reg},
	// On macOS.
	{"%r=0x%W", .take = uwf_log_take_expected_reg},
	{"%R~=0x%x is ", .take = uwf_log_take_reg},
	{"%R~=0", .take = uwf_log_take_damaged_reg},

	{"Top of Stack: (sp=0x%W)", .facts = {UWF_FACT_SP}, .rows = &stack_rows},
	// Where the pc cannot be read, newer versions show its caller's code.
	{"Instructions: (pc=0x%W)", .facts = {UWF_FACT_PC}, .yields = true, .rows = &code_rows},
	{"0x%W:", .take = uwf_log_take_row},
	{.pattern = "Stack slot to memory mapping:"},

	{"Dynamic libraries:", .take = uwf_log_take_mappings_start},
	{UWF_LOG_PROC_MAPPING, .take = uwf_log_take_proc_mapping},
	{"Total number of mappings: %d", .take = take_mapping_count},
	{"VM Arguments:", .take = uwf_log_take_mappings_end},
	{0},
};

const struct uwf_log_dialect uwf_log_hotspot = {
	.name = "hs_err",
	.rules = rules,
	.advice =
		"Import the hs_err_pidN.log of a crash by a signal, or at least its header and its "
		"registers.",
	.r_is_x = true,
};
