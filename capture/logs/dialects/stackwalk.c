// What minidump_stackwalk prints, in Breakpad and in rust-minidump.
#include "base/text.h"
#include "capture/logs/scan.h"

#include <signal.h>
#include <string.h>

enum { THREAD_LINE_MAX_SIZE = 80, CONTEXT_MAX_SIZE = 900, FRAME_MAX_SIZE = 4096 };

static const struct {
	const char *name;
	int32_t code;
} codes[] = {
	{"SEGV_MAPERR", SEGV_MAPERR}, {"SEGV_ACCERR", SEGV_ACCERR}, {"BUS_ADRALN", BUS_ADRALN},
	{"BUS_ADRERR", BUS_ADRERR},   {"ILL_ILLOPC", ILL_ILLOPC},   {"ILL_ILLOPN", ILL_ILLOPN},
	{"FPE_INTDIV", FPE_INTDIV},   {"SI_KERNEL", SI_KERNEL},	    {"SI_TKILL", SI_TKILL},
	{"SI_USER", SI_USER},
};

static bool take_reason(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uwf_log_scan_close(scan);
	struct uwf_log_facts *facts = &uwf_log_scan_report(scan)->facts;
	uwf_log_facts_set(facts, UWF_FACT_SIGNAL, match->fields[0].value);
	struct uwf_pattern_match code;
	// Breakpad prints 0 where the dump has no code.
	if (uwf_pattern_match(" /~0x%8", match->end, &code) && code.fields[0].value)
		uwf_log_facts_set(facts, UWF_FACT_CODE, code.fields[0].value);
	UWF_EACH(known, codes, uwf_pattern_match(" /~%w", match->end, &code) ? UWF_COUNT(codes) : 0)
		if (strcmp(known->name, code.fields[0].text) == 0)
			uwf_log_facts_set(facts, UWF_FACT_CODE, (uint32_t)known->code);
	return true;
}

/** The signal belongs to the thread that is marked. Each other one is a report of its own. */
static bool take_thread(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	size_t size = strnlen(match->end, THREAD_LINE_MAX_SIZE);
	const char *next = memmem(match->end, size, "Thread ", strlen("Thread "));
	bool has_crashed = memmem(match->end, next ? (size_t)(next - match->end) : size,
				  "(crashed)", strlen("(crashed)"));
	if (!has_crashed && !uwf_log_scan_find(match, "Found by:", FRAME_MAX_SIZE))
		return false;
	uwf_log_scan_break(scan);
	if (!has_crashed || (scan->report && scan->report->has_dump))
		uwf_log_scan_close(scan);
	scan->expects_regs = true;
	return true;
}

/** MODULE!FUNCTION */
static bool take_function(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!scan->expects_regs || scan->in_dump || uwf_log_scan_is_far(scan, match))
		return false;
	uwf_log_scan_report(scan);
	return uwf_log_take_function(scan, match);
}

/** Whether the run of registers that starts here is a thread's own, although no line named one. */
static bool starts_context(const struct uwf_pattern_match *match)
{
	const char *name = match->fields[0].text;
	const char *found = uwf_log_scan_find(match, "Found by:", CONTEXT_MAX_SIZE);
	return (strcmp(name, "rax") == 0 || strcmp(name, "x0") == 0) && found &&
	       uwf_text_starts(found, "Found by: given");
}

/** A caller's registers were recovered by unwinding, and are no part of a snapshot. */
static bool take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!scan->expects_regs && starts_context(match)) {
		uwf_log_scan_close(scan);
		scan->expects_regs = true;
		scan->last_end = match->start;
	}
	return uwf_log_take_expected_reg(scan, match) ||
	       (!uwf_log_scan_is_far(scan, match) &&
		uwf_log_scan_find(match, "Found by:", FRAME_MAX_SIZE));
}

static bool take_narrow_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const char *name = match->fields[0].text;
	return (strcmp(name, "eip") == 0 || strcmp(name, "r0") == 0) && take_reg(scan, match);
}

/** An inlined function is listed before the frame that has the registers. */
static bool take_inlined(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	(void)scan, (void)match;
	return true;
}

static const struct uwf_log_rule rules[] = {
	{"Crash reason: %s", .take = take_reason},
	{"Crash address: 0x%u", .facts = {UWF_FACT_ADDR}},
	{"Thread %d", .take = take_thread},
	{"!", .take = take_function},
	{"%r = 0x%W", .take = take_reg},
	{"%r = 0x%8", .take = take_narrow_reg},
	{"%r = 0", .take = uwf_log_take_damaged_reg},
	{"Found by: inlin", .take = take_inlined},
	{.pattern = "Found by:"},
	{0},
};

const struct uwf_log_dialect uwf_log_stackwalk = {
	.name = "stackwalk",
	.rules = rules,
	.advice = "Import the crashed thread's first frame with its registers, or the minidump "
		  "itself.",
};
