// A gdb or rr session: `info registers`, `p $_siginfo`, `x` and `info proc mappings`.
#include "base/text.h"
#include "capture/logs/dialects/debugger.h"
#include "capture/logs/rows.h"

#include <ctype.h>
#include <string.h>

static const struct {
	const char *name;
	enum uwf_log_fact fact;
} siginfo_members[] = {{".si_signo", UWF_FACT_SIGNAL},
		       {".si_errno", UWF_FACT_ERRNO},
		       {".si_code", UWF_FACT_CODE},
		       {"._sifields._sigfault.si_addr", UWF_FACT_ADDR}};

/** gdb follows a pc with <FUNCTION+OFFSET>. */
static void note_function(struct uwf_log_scan *scan, const char *reg, const char *text)
{
	if ((strcmp(reg, "rip") == 0 || strcmp(reg, "pc") == 0) && uwf_text_starts(text, " <"))
		scan->dump_function = text + 2;
}

/** The third column shows that the second is whole. */
static bool take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	const char *end = match->end;
	if (*end != ' ' || !(isdigit((unsigned char)end[1]) || end[1] == '-' || end[1] == '[') ||
	    !uwf_log_take_reg(scan, match))
		return false;
	note_function(scan, match->fields[0].text, end + 1 + strcspn(end + 1, " \n"));
	return true;
}

/** Reads the "$N = (TYPE) NUMBER" that answers the command which ends at @text. */
static bool read_printed(const char *text, struct uwf_pattern_match *value)
{
	struct uwf_pattern_match lead;
	if ((*text != '\n' && *text != ' ') || (*text == ' ' && !strchr("$\"", text[1])) ||
	    !uwf_pattern_match("%*$%d = ", text, &lead) ||
	    memmem(text, (size_t)(lead.end - text), "(gdb)", strlen("(gdb)")))
		return false;
	if (*lead.end == '(')
		return uwf_pattern_match("%*0x%u", lead.end, value) &&
		       !memchr(lead.end, '\n', (size_t)(value->end - lead.end));
	return uwf_pattern_match("0x%u", lead.end, value) ||
	       uwf_pattern_match("%d", lead.end, value);
}

/** `p $REGISTER`, or `p` of one member of $_siginfo. */
static void take_print(struct uwf_log_scan *scan, const struct uwf_pattern_match *prompt)
{
	struct uwf_pattern_match command, value;
	if (!uwf_pattern_match(" %w $%w", prompt->end, &command) &&
	    !uwf_pattern_match(" %w~/x $%w", prompt->end, &command))
		return;
	const char *verb = command.fields[0].text, *name = command.fields[1].text;
	if (strcmp(verb, "p") != 0 && strcmp(verb, "print") != 0)
		return;
	struct uwf_log_facts facts = {0};
	UWF_EACH(member, siginfo_members,
		 strcmp(name, "_siginfo") ? 0 : UWF_COUNT(siginfo_members)) {
		if (uwf_text_starts(command.end, member->name) &&
		    read_printed(command.end + strlen(member->name), &value)) {
			uwf_log_facts_set(&facts, member->fact, value.fields[0].value);
			uwf_log_scan_add(scan, &facts);
		}
	}
	// gdb's $fp is a frame's address, and its $eax is a part of rax.
	if (strcmp(name, "fp") == 0 || !uwf_log_facts_set_reg(&facts, name, 0, false) ||
	    facts.ruled_out == UWF_LOG_ALL_ARCHES || !read_printed(command.end, &value))
		return;
	if (uwf_log_scan_reg(scan, prompt, name, value.fields[0].value))
		note_function(scan, name, value.end);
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
	uwf_log_take_prompt(scan, match);
	take_print(scan, match);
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
	{"si_signo = 0x%x,%*si_errno = 0x%x,%*si_code = 0x%x,",
	 .facts = {UWF_FACT_SIGNAL, UWF_FACT_ERRNO, UWF_FACT_CODE}},
	// For a signal that is no fault, these same bytes hold the sender.
	{"si_addr = 0x%x,", .facts = {UWF_FACT_ADDR}},
	{"si_addr = 0x%x <", .facts = {UWF_FACT_ADDR}},
	{"si_addr = 0x%x~}", .facts = {UWF_FACT_ADDR}},
	{"%r 0x%x", .take = take_reg},
	{"%r 0x", .take = uwf_log_take_damaged_reg},
	{"0x%x:", .take = uwf_log_take_examined_row},
	{"0x%x <%*>:", .take = uwf_log_take_examined_row},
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
