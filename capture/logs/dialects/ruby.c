// CRuby's crash report: rb_vm_bugreport() and rb_dump_machine_register().
#include "capture/logs/rows.h"

#include <signal.h>

static const struct {
	const char *pattern;
	uint32_t signal;
} headlines[] = {
	{" Segmentation fault at 0x%W", SIGSEGV},
	{" Bus Error at 0x%W", SIGBUS},
	{" Illegal instruction at 0x%W", SIGILL},
	{" Aborted at 0x%W", SIGABRT},
};

static bool take_headline(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	struct uwf_pattern_match fault;
	UWF_EACH(headline, headlines, UWF_COUNT(headlines)) {
		if (!uwf_pattern_match(headline->pattern, match->end, &fault))
			continue;
		uwf_log_scan_close(scan);
		struct uwf_log_facts *facts = &uwf_log_scan_report(scan)->facts;
		uwf_log_facts_set(facts, UWF_FACT_SIGNAL, headline->signal);
		uwf_log_facts_set(facts, UWF_FACT_ADDR, fault.fields[0].value);
		return true;
	}
	return false;
}

static const struct uwf_log_rule rules[] = {
	{"[BUG]", .take = take_headline},
	{"Machine register context", .heads_regs = true},
	{"%R: 0x%W", .take = uwf_log_take_expected_reg},
	{"%r: 0x%W", .take = uwf_log_take_expected_reg},
	{"%R: 0", .take = uwf_log_take_damaged_reg},
	{.pattern = "C level backtrace information"},
	{"(%w+0x%x) [0x%x]", .take = uwf_log_take_symbolized_frame},
	{"Process memory map:", .take = uwf_log_take_mappings_start},
	{UWF_LOG_PROC_MAPPING, .take = uwf_log_take_proc_mapping},
	{0},
};

const struct uwf_log_dialect uwf_log_ruby = {
	.name = "ruby",
	.rules = rules,
	.advice = "Import the report from '[BUG]' to the last register. On AArch64 Ruby prints no "
		  "pc, so import the core.",
};
