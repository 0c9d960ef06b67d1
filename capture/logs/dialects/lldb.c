// An lldb session: the stop reason, `register read` and `memory read`.
#include "base/text.h"
#include "capture/logs/dialects/debugger.h"
#include "capture/logs/rows.h"

#include <signal.h>
#include <string.h>

static const struct uwf_log_rows byte_rows = {.unit_sizes = 1, .row_size = 16};

/** Older versions say "invalid address" for two codes, so that tells nothing. */
static const struct {
	const char *words;
	uint32_t code;
} codes[] = {
	{": address not mapped to object", SEGV_MAPERR},
	{": invalid permissions for mapped object", SEGV_ACCERR},
	{": address access protected", SEGV_ACCERR},
};

static void read_signal(struct uwf_log_facts *facts, const struct uwf_pattern_match *signal)
{
	struct uwf_pattern_match more;
	uwf_log_facts_set(facts, UWF_FACT_SIGNAL, signal->fields[0].value);
	UWF_EACH(code, codes, UWF_COUNT(codes))
		if (uwf_pattern_match(code->words, signal->end, &more))
			uwf_log_facts_set(facts, UWF_FACT_CODE, code->code);
	if (uwf_pattern_match(": %*(fault address:~0x%x)", signal->end, &more) ||
	    uwf_pattern_match(": %*(fault address=0x%x)", signal->end, &more))
		uwf_log_facts_set(facts, UWF_FACT_ADDR, more.fields[0].value);
}

/** The star marks the selected thread, whose line is repeated by `bt` and many other commands. */
static bool take_thread(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	struct uwf_log_facts facts = {0};
	struct uwf_pattern_match reason, found;
	uwf_log_scan_break(scan);
	if (scan->thread != match->fields[0].value)
		uwf_log_scan_close(scan);
	scan->thread = match->fields[0].value;
	if (!uwf_pattern_match("%*stop reason = ", match->end, &reason) ||
	    memchr(match->end, '#', (size_t)(reason.end - match->end)))
		return true;
	if (uwf_pattern_match("signal %s", reason.end, &found) ||
	    (uwf_text_starts(reason.end, "SIG") && uwf_pattern_match("%s", reason.end, &found))) {
		read_signal(&facts, &found);
	} else if (uwf_pattern_match("EXC_BAD_ACCESS (code=1, address=0x%x)", reason.end, &found)) {
		// KERN_INVALID_ADDRESS, which macOS delivers as SIGSEGV.
		uwf_log_facts_set(&facts, UWF_FACT_SIGNAL, SIGSEGV);
		uwf_log_facts_set(&facts, UWF_FACT_ADDR, found.fields[0].value);
	}
	if (facts.others.known)
		uwf_log_scan_add(scan, &facts);
	return true;
}

static bool take_frame(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!scan->report || uwf_log_facts_has(&scan->report->facts, UWF_FACT_PC))
		return true;
	// Registers with another pc are of another thread or frame, and do not get the signal.
	uwf_log_facts_set(&scan->report->facts, UWF_FACT_PC, match->fields[0].value);
	return true;
}

static bool take_prompt(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	struct uwf_pattern_match command;
	uwf_log_take_prompt(scan, match);
	scan->expects_regs = uwf_pattern_match(" %w %w", match->end, &command) &&
			     uwf_text_starts(command.fields[0].text, "re") &&
			     uwf_text_starts("read", command.fields[1].text);
	if (uwf_pattern_match(" x", match->end, &command) ||
	    uwf_pattern_match(" me", match->end, &command))
		scan->rows = &byte_rows;
	return true;
}

/** The pc is followed by its module, a backtick that is now a space, and its function. */
static bool take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!uwf_log_take_expected_reg(scan, match))
		return false;
	const char *name = match->fields[0].text, *end = match->end;
	if ((strcmp(name, "rip") == 0 || strcmp(name, "pc") == 0) && *end == ' ') {
		end += 1 + strcspn(end + 1, " \n");
		if (*end == ' ' && end[1] != '=' && end[1] != '+')
			scan->dump_function = end + 1;
	}
	return true;
}

/** The parts of each register follow it, and must not be taken for another architecture's. */
static bool take_narrow_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const char *name = match->fields[0].text;
	if (strcmp(name, "eax") != 0 && strcmp(name, "r0") != 0)
		return uwf_log_take_cpsr(scan, match);
	return scan->in_dump || uwf_log_take_expected_reg(scan, match);
}

static bool take_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!scan->rows || uwf_log_scan_is_far(scan, match))
		return false;
	return uwf_log_take_examined_row(scan, match) ||
	       uwf_log_read_row(scan, match, match->fields[0].value, &byte_rows);
}

static const struct uwf_log_rule rules[] = {
	{"* thread #%d", .take = take_thread},
	{"frame #0: 0x%W", .take = take_frame},
	{"General Purpose Registers:", .heads_regs = true},
	{"%r = 0x%W", .take = take_reg},
	{"%r = 0x%8", .take = take_narrow_reg},
	{"%r = 0", .take = uwf_log_take_damaged_reg},
	{"0x%x:", .take = take_row},
	{"(lldb)", .take = take_prompt},
	{0},
};

const struct uwf_log_dialect uwf_log_lldb = {
	.name = "lldb",
	.rules = rules,
	.advice = "Add lldb's output for 'register read', or import the core itself.",
	.needs_dump = true,
};
