// Linux's log of a signal that nothing handled, on x86: show_signal_msg() and show_signal().
#include "capture/logs/scan.h"

#include <signal.h>
#include <string.h>

enum {
	TRAP_PAGE_FAULT = 14,
	ERROR_INSTRUCTION_FETCH = 0x10,
	NAME_MAX_SIZE = 256,
	CODE_SIZE = 64,
	CODE_BEFORE_PC_SIZE = 42,
};

static const struct trap {
	const char *pattern;
	uint32_t signal, number;
} traps[] = {
	{"general protection", SIGSEGV, 13}, {"trap invalid opcode", SIGILL, 6},
	{"trap divide error", SIGFPE, 0},    {"trap int3", SIGTRAP, 3},
	{"trap stack segment", SIGBUS, 12},  {"trap alignment check", SIGBUS, 17},
};

/** The fields at @regs are ip, sp and the error code. Every such line is a report of its own. */
static struct uwf_log_facts *start_report(struct uwf_log_scan *scan, const struct trap *trap,
					  const struct uwf_pattern_field *regs)
{
	bool is_named = scan->report && !uwf_log_facts_has(&scan->report->facts, UWF_FACT_PC);
	if (!is_named)
		uwf_log_scan_close(scan);
	struct uwf_log_facts *facts = &uwf_log_scan_report(scan)->facts;
	uwf_log_facts_set(facts, UWF_FACT_SIGNAL, trap->signal);
	uwf_log_facts_set(facts, UWF_FACT_PC, regs[0].value);
	uwf_log_facts_set(facts, UWF_FACT_SP, regs[1].value);
	uwf_log_facts_set_reg(facts, "err", regs[2].value, false);
	uwf_log_facts_set_reg(facts, "trapno", trap->number, false);
	return facts;
}

/** " in NAME[START+SIZE]", with the file offset of the ip before START in newer versions. */
static void read_mapping(struct uwf_log_scan *scan, struct uwf_pattern_match *match, uint64_t error)
{
	struct uwf_pattern_match in, where;
	if (!uwf_pattern_match(" in ", match->end, &in))
		return;
	const char *bracket = memchr(in.end, '[', strnlen(in.end, NAME_MAX_SIZE));
	bool has_off = bracket && uwf_pattern_match("[%x,%x+%x]", bracket, &where);
	if (!has_off && !(bracket && uwf_pattern_match("[%x+%x]", bracket, &where)))
		return;
	char name[NAME_MAX_SIZE] = "";
	size_t length = 0;
	for (const char *at = in.end; at < bracket; at++)
		if (*at != '\n')
			name[length++] = *at;
	struct uwf_range range = {where.fields[has_off].value, where.fields[has_off + 1].value};
	uint64_t pc = 0, pc_off = where.fields[0].value;
	uwf_log_facts_get(&scan->report->facts, UWF_FACT_PC, &pc);
	// The line contradicts itself.
	if (has_off && (pc - range.start > pc_off || (pc_off - pc) % UWF_PAGE_SIZE)) {
		scan->report->maps_began = true;
		return;
	}
	struct uwf_mapping mapping = {
		.range = range,
		.file_off = has_off ? pc_off - (pc - range.start) : 0,
		.flags = UWF_MAP_READ | (error & ERROR_INSTRUCTION_FETCH ? 0u : UWF_MAP_EXEC),
		.name = name,
	};
	uwf_log_report_add_mapping(scan->report, &mapping);
	match->end = where.end;
}

static bool take_segfault(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	static const struct trap page_fault = {NULL, SIGSEGV, TRAP_PAGE_FAULT};
	uwf_log_facts_set(start_report(scan, &page_fault, match->fields + 1), UWF_FACT_ADDR,
			  match->fields[0].value);
	read_mapping(scan, match, match->fields[3].value);
	return true;
}

static bool take_trap(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	struct uwf_pattern_match name, regs;
	UWF_EACH(trap, traps, UWF_COUNT(traps)) {
		if (!uwf_pattern_match(trap->pattern, match->start, &name) ||
		    !(uwf_pattern_match(" ip:%x sp:%x error:%x", name.end, &regs) ||
		      uwf_pattern_match(" fault ip:%x sp:%x error:%x", name.end, &regs)))
			continue;
		start_report(scan, trap, regs.fields);
		match->end = regs.end;
		read_mapping(scan, match, 0);
		return true;
	}
	return false;
}

/** The number after the command's name is the thread's. */
static bool take_thread(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	struct uwf_pattern_match next;
	if (!uwf_pattern_match("~segfault at", match->end, &next) &&
	    !uwf_pattern_match("~general protection", match->end, &next) &&
	    !uwf_pattern_match("~trap ", match->end, &next))
		return false;
	uwf_log_scan_close(scan);
	uwf_log_facts_set(&uwf_log_scan_report(scan)->facts, UWF_FACT_TID, match->fields[0].value);
	return true;
}

/** The bytes round the pc, whose own is in angle brackets. */
static bool take_code(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	struct uwf_log_report *report = scan->report;
	if (!report || !uwf_log_facts_has(&report->facts, UWF_FACT_PC) || report->run.size ||
	    uwf_log_scan_is_far(scan, match))
		return false;
	uint8_t bytes[CODE_SIZE];
	size_t size = 0;
	struct uwf_pattern_match byte;
	while (size < CODE_SIZE && uwf_pattern_match(size == CODE_BEFORE_PC_SIZE ? " <%2>" : " %2",
						     match->end, &byte)) {
		bytes[size++] = (uint8_t)byte.fields[0].value;
		match->end = byte.end;
	}
	uint64_t pc = report->facts.regs[UWF_LOG_X86_64].value[uwf_arch_x86_64.pc_reg];
	if (size > CODE_BEFORE_PC_SIZE)
		uwf_log_report_add_memory(report, pc - CODE_BEFORE_PC_SIZE, bytes, size);
	report->lost_memory = size && size < CODE_SIZE;
	return true;
}

static const struct uwf_log_rule rules[] = {
	{"[%d]:", .take = take_thread},
	{"[%d]", .take = take_thread},
	{"segfault at %x ip %x sp %x error %x", .take = take_segfault},
	{"segfault at %x rip %x rsp %x error %x", .take = take_segfault},
	{"segfault at %x ip ", .opens = true, .refusal = "is cut before its error code"},
	{"general protection", .take = take_trap},
	{"trap ", .take = take_trap},
	{"Code:", .take = take_code},
	{0},
};

const struct uwf_log_dialect uwf_log_kernel = {
	.name = "kernel",
	.rules = rules,
	.advice = "Import the whole line, as dmesg prints it.",
};
