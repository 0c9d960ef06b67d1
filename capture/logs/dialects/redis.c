// The bug report of Redis and Valkey: sigsegvHandler(), logRegisters() and logStackContent().
#include "capture/logs/scan.h"

#include <signal.h>

enum { STACK_WORD_COUNT = 16, BSD_SIGBUS = 10 };

/** It catches no SIGUSR1, so 10 is the SIGBUS of macOS and the BSDs. */
static bool take_signal(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uint64_t signal = match->fields[0].value;
	struct uwf_pattern_match code;
	uwf_log_scan_close(scan);
	struct uwf_log_facts *facts = &uwf_log_scan_report(scan)->facts;
	uwf_log_facts_set(facts, UWF_FACT_SIGNAL, signal == BSD_SIGBUS ? SIGBUS : signal);
	if (uwf_pattern_match(", si_code: %d", match->end, &code))
		uwf_log_facts_set(facts, UWF_FACT_CODE, code.fields[0].value);
	return true;
}

static bool take_null_addr(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	(void)match;
	uwf_log_facts_set(&uwf_log_scan_report(scan)->facts, UWF_FACT_ADDR, 0);
	return true;
}

/** The rows descend, and what stands for a word's address is sp plus its index. */
static bool take_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (uwf_log_scan_is_far(scan, match))
		return false;
	if (scan->in_dump) {
		uwf_log_scan_break(scan);
		scan->in_stack = true;
	}
	uint64_t sp;
	if (!scan->in_stack || !uwf_log_facts_get(&scan->report->facts, UWF_FACT_SP, &sp))
		return false;
	uint64_t index = match->fields[0].value - sp;
	scan->in_stack = index < STACK_WORD_COUNT;
	// Until the row at sp has come, some are missing.
	scan->report->lost_memory = index;
	if (scan->in_stack)
		uwf_log_report_add_word_below(scan->report, sp + index * UWF_WORD_SIZE,
					      match->fields[1].value);
	return true;
}

static const struct uwf_log_rule rules[] = {
	{"crashed by signal: %d", .take = take_signal},
	{"Accessing address: 0x%u", .facts = {UWF_FACT_ADDR}},
	{"Accessing address: (nil)", .take = take_null_addr},
	{"Crashed running the instruction at: 0x%u", .facts = {UWF_FACT_PC}},
	{"(%w+0x%x)[0x%x]", .take = uwf_log_take_symbolized_frame},
	{"REGISTERS ---", .heads_regs = true},
	{"CSGSFS:%W", .take = uwf_log_take_selectors},
	{"EAX:%8", .refusal = UWF_LOG_FOREIGN},
	{"%R~:%W", .take = uwf_log_take_expected_reg},
	{"%r:%W", .take = uwf_log_take_expected_reg},
	{"%r:%8", .take = uwf_log_take_cpsr},
	{"%R~:%x", .take = uwf_log_take_damaged_reg},
	{"(%W) -> %W", .take = take_row},
	{0},
};

const struct uwf_log_dialect uwf_log_redis = {
	.name = "redis",
	.rules = rules,
	.advice = "Import the whole bug report, with the part under REGISTERS.",
};
