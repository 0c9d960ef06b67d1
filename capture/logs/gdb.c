// A gdb or rr session: `info registers`, `p $_siginfo`, `x` and `info proc mappings`.
#include "capture/logs/rows.h"

#include <ctype.h>
#include <string.h>

static const struct uwf_log_rows x_rows = {
	.unit_sizes = 1 + 2 + 4 + 8, .row_size = 16, .prefixed = true};

/** After these, gdb speaks of another moment or another frame. */
static const char *const moves[] = {
	"r",	 "run", "start", "starti", "c",	      "cont", "continue", "s",	   "step",    "si",
	"stepi", "n",	"next",	 "ni",	   "nexti",   "fin",  "finish",	  "until", "advance", "rc",
	"rs",	 "rsi", "rn",	 "rni",	   "reverse", "up",   "down",	  "core",  "attach",
};

/** The third column shows that the second is whole. */
static bool take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const char *end = match->end;
	return *end == ' ' && (isdigit((unsigned char)end[1]) || end[1] == '-' || end[1] == '[') &&
	       uwf_log_take_reg(scan, match);
}

static bool take_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	// Add the registers first. They may start a report, which then owns this memory.
	if (scan->in_dump && strncmp(match->end, " 0x", 3) == 0)
		uwf_log_scan_break(scan);
	return uwf_log_read_row(scan, match, match->fields[0].value, &x_rows);
}

static bool take_mapping(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const struct uwf_pattern_field *fields = match->fields;
	return uwf_log_read_mapping(scan, match,
				    uwf_range_between(fields[0].value, fields[1].value),
				    fields[4].text, fields[3].value);
}

static bool take_prompt(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uwf_log_take_mappings_end(scan, match);
	struct uwf_pattern_match command;
	if (*match->end != ' ' || !uwf_pattern_match(" %w", match->end, &command))
		return true;
	const char *name = command.fields[0].text;
	bool has_moved = (strcmp(name, "f") == 0 || strcmp(name, "frame") == 0) &&
			 command.end[0] == ' ' && command.end[1] > '0' && command.end[1] <= '9';
	for (size_t i = 0; i < UWF_COUNT(moves); i++)
		has_moved |= strcmp(name, moves[i]) == 0;
	if (has_moved)
		uwf_log_scan_close(scan);
	return true;
}

static const struct uwf_log_rule rules[] = {
	{"received signal %s,", .facts = {UWF_FACT_SIGNAL}, .opens = true},
	{"terminated with signal %s,", .facts = {UWF_FACT_SIGNAL}, .opens = true},
	{"terminated with signal %d,", .facts = {UWF_FACT_SIGNAL}, .opens = true},
	{"[Current thread is %d (%*LWP %d)", .facts = {0, UWF_FACT_TID}, .yields = true},
	// Registers with another pc are of another thread or frame, and do not get the signal.
	{"#0 0x%W in ", .facts = {UWF_FACT_PC}, .yields = true},
	{"si_signo = %d,%*si_errno = %d,%*si_code = %d,",
	 .facts = {UWF_FACT_SIGNAL, UWF_FACT_ERRNO, UWF_FACT_CODE}},
	// For a signal that is no fault, these same bytes hold the sender.
	{"si_addr = 0x%x,", .facts = {UWF_FACT_ADDR}},
	{"si_addr = 0x%x <", .facts = {UWF_FACT_ADDR}},
	{"si_addr = 0x%x~}", .facts = {UWF_FACT_ADDR}},
	{"%r 0x%x", .take = take_reg},
	{"%r 0x", .take = uwf_log_take_damaged_reg},
	{"0x%x:", .take = take_row},
	{"0x%x <%*>:", .take = take_row},
	{"Start Addr End Addr Size Offset Perms", .take = uwf_log_take_mappings_start},
	{"0x%x 0x%x 0x%x 0x%x %p", .take = take_mapping},
	{"(gdb)", .take = take_prompt},
	{"(rr)", .take = take_prompt},
	{0},
};

const struct uwf_log_dialect uwf_log_gdb = {
	.name = "gdb",
	.rules = rules,
	.advice = "Add gdb's output for 'info registers' and 'p $_siginfo', or import the core "
		  "itself.",
	.needs_dump = true,
};
