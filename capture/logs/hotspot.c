// HotSpot's hs_err_pidN.log: VMError::report() and os::print_context() in OpenJDK.
#include "capture/logs/rows.h"

static const struct uwf_log_rows stack_rows = {.unit_sizes = 8, .row_size = 16};
static const struct uwf_log_rows code_rows = {.unit_sizes = 1 + 4, .row_size = 16};

/** The kernel writes zeros for fs and gs, and before Linux 4.6 for ss too. */
static bool take_selectors(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uint64_t selectors = match->fields[0].value;
	scan->last_end = match->start;
	if (selectors >> 48)
		uwf_log_scan_reg(scan, match, "ss", selectors >> 48);
	return uwf_log_scan_reg(scan, match, "cs", (uint16_t)selectors);
}

static bool take_explanations(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	(void)match;
	uwf_log_scan_break(scan);
	scan->dump_yields = true;
	return true;
}

static bool take_mapping(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const struct uwf_pattern_field *fields = match->fields;
	return uwf_log_read_mapping(scan, match,
				    uwf_range_between(fields[0].value, fields[1].value),
				    fields[2].text, fields[3].value);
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
	{"Stack: [0x%x,0x%x], sp=0x%W", .facts = {0, 0, UWF_FACT_FRAME_SP}},
	{"si_signo: %d (%s), si_code: %d (%w), si_addr: 0x%W",
	 .facts = {0, UWF_FACT_SIGNAL, UWF_FACT_CODE, 0, UWF_FACT_ADDR}},
	{"si_signo: %d (%s), si_code: %d (", .facts = {0, UWF_FACT_SIGNAL, UWF_FACT_CODE}},
	{"si_signo=%s: si_errno=%d, si_code=%d (%w), si_addr=0x%W",
	 .facts = {UWF_FACT_SIGNAL, UWF_FACT_ERRNO, UWF_FACT_CODE, 0, UWF_FACT_ADDR}},

	{.pattern = "Registers:"},
	{"Register to memory mapping:", .take = take_explanations},
	{"CSGSFS=0x%W", .take = take_selectors},
	{"%R~=0x%W", .take = uwf_log_take_reg},
	{"%R~=0x%x is ", .take = uwf_log_take_reg},
	{"%R~=0", .take = uwf_log_take_damaged_reg},

	{"Top of Stack: (sp=0x%W)", .facts = {UWF_FACT_SP}, .rows = &stack_rows},
	// Where the pc cannot be read, newer versions show its caller's code.
	{"Instructions: (pc=0x%W)", .facts = {UWF_FACT_PC}, .yields = true, .rows = &code_rows},
	{"0x%W:", .take = uwf_log_take_row},
	{.pattern = "Stack slot to memory mapping:"},

	{"Dynamic libraries:", .take = uwf_log_take_mappings_start},
	{"%x-%x %p %x %x:%x %d", .take = take_mapping},
	{"Total number of mappings: %d", .take = take_mapping_count},
	{"VM Arguments:", .take = uwf_log_take_mappings_end},
	{0},
};

const struct uwf_log_dialect uwf_log_hotspot = {
	.name = "hs_err",
	.rules = rules,
	.advice = "Import the whole hs_err_pidN.log, or at least its header and its registers.",
	.r_is_x = true,
};
