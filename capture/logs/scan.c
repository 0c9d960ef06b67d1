#include "capture/logs/scan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Room for a long log prefix, a line of another program and gdb's pager prompt.
enum { NEAR_MAX_SIZE = 600 };

static const char interleaved[] =
	"is interleaved with another thread's, and cannot be told from it";

void uwf_log_reports_deinit(struct uwf_log_reports *reports)
{
	for (size_t i = 0; i < reports->count; i++) {
		uwf_log_report_deinit(reports->items[i]);
		free(reports->items[i]);
	}
	free(reports->items);
}

struct uwf_log_report *uwf_log_scan_report(struct uwf_log_scan *scan)
{
	if (!scan->report) {
		scan->report = uwf_alloc(1, sizeof(*scan->report));
		scan->report->dialect = scan->dialect;
		*UWF_APPEND(scan->reports->items, scan->reports->count) = scan->report;
	}
	return scan->report;
}

static bool contradicts(const struct uwf_log_scan *scan, const struct uwf_log_facts *facts)
{
	return scan->report && uwf_log_facts_conflict(&scan->report->facts, facts);
}

void uwf_log_scan_add(struct uwf_log_scan *scan, const struct uwf_log_facts *facts)
{
	if (contradicts(scan, facts))
		scan->report = NULL;
	uwf_log_facts_merge(&uwf_log_scan_report(scan)->facts, facts);
}

static void end_dump(struct uwf_log_scan *scan)
{
	if (scan->in_dump && !(scan->dump_yields && contradicts(scan, &scan->dump))) {
		uwf_log_scan_add(scan, &scan->dump);
		scan->report->has_dump = true;
		if (scan->dump_function)
			uwf_log_report_name_function(scan->report, scan->dump_function);
		if (scan->tangled)
			scan->report->refusal = interleaved;
	}
	scan->in_dump = false;
	scan->dump_function = NULL;
	scan->dump = (struct uwf_log_facts){0};
}

void uwf_log_scan_break(struct uwf_log_scan *scan)
{
	end_dump(scan);
	scan->tangled = scan->dump_yields = scan->in_mappings = false;
	scan->expects_regs = scan->in_stack = false;
	scan->rows = NULL;
	scan->next_row_addr = 0;
}

void uwf_log_scan_close(struct uwf_log_scan *scan)
{
	uwf_log_scan_break(scan);
	scan->report = NULL;
}

bool uwf_log_scan_is_far(const struct uwf_log_scan *scan, const struct uwf_pattern_match *match)
{
	return !scan->last_end || match->start - scan->last_end > NEAR_MAX_SIZE;
}

bool uwf_log_scan_is_at(const struct uwf_log_scan *scan, uint64_t pc)
{
	uint64_t own;
	return scan->report && uwf_log_facts_get(&scan->report->facts, UWF_FACT_PC, &own) &&
	       own == pc;
}

const char *uwf_log_scan_find(const struct uwf_pattern_match *match, const char *text,
			      size_t max_size)
{
	return memmem(match->end, strnlen(match->end, max_size), text, strlen(text));
}

static bool may_start_dump(const struct uwf_log_scan *scan, const char *name)
{
	return !scan->dialect->guarded || (scan->report && !scan->report->has_dump) ||
	       strcmp(name, "rax") == 0 || strcmp(name, "x0") == 0 ||
	       (scan->dialect->r_is_x && strcmp(name, "r0") == 0);
}

bool uwf_log_scan_reg(struct uwf_log_scan *scan, const struct uwf_pattern_match *match,
		      const char *name, uint64_t value)
{
	struct uwf_log_facts reg = {0};
	if (!uwf_log_facts_set_reg(&reg, name, value, scan->dialect->r_is_x))
		return false;
	if (uwf_log_scan_is_far(scan, match)) {
		end_dump(scan);
		scan->tangled = false;
	} else if (uwf_log_facts_overlap(&scan->dump, &reg)) {
		// A new dump starts only when the last one has ended, and at its first register.
		scan->tangled |= scan->dialect->interleaves &&
				 !(uwf_log_facts_are_whole(&scan->dump) &&
				   uwf_log_facts_overlap(&scan->dump_first, &reg));
		end_dump(scan);
	}
	if (!scan->in_dump && !may_start_dump(scan, name))
		return false;
	if (!scan->in_dump)
		scan->dump_first = reg;
	scan->in_dump = true;
	uwf_log_facts_merge(&scan->dump, &reg);
	return true;
}

bool uwf_log_take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	return uwf_log_scan_reg(scan, match, match->fields[0].text, match->fields[1].value);
}

bool uwf_log_take_expected_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	return scan->expects_regs && !uwf_log_scan_is_far(scan, match) &&
	       uwf_log_take_reg(scan, match);
}

bool uwf_log_take_cpsr(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	return strcmp(match->fields[0].text, "cpsr") == 0 && uwf_log_take_expected_reg(scan, match);
}

/** The kernel writes zeros for fs and gs, and before Linux 4.6 for ss too. */
bool uwf_log_take_selectors(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uint64_t selectors = match->fields[0].value;
	scan->last_end = match->start;
	if (selectors >> 48)
		uwf_log_scan_reg(scan, match, "ss", selectors >> 48);
	return uwf_log_scan_reg(scan, match, "cs", (uint16_t)selectors);
}

bool uwf_log_take_damaged_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	struct uwf_log_facts reg = {0};
	const char *name = match->fields[0].text;
	if (!scan->in_dump || scan->dump_yields || uwf_log_scan_is_far(scan, match) ||
	    !uwf_log_facts_set_reg(&reg, name, 0, scan->dialect->r_is_x) ||
	    uwf_log_facts_overlap(&scan->dump, &reg))
		return false;
	if (contradicts(scan, &scan->dump))
		scan->report = NULL;
	struct uwf_log_report *report = uwf_log_scan_report(scan);
	snprintf(report->damaged_reg, sizeof(report->damaged_reg), "%.15s", name);
	return true;
}

bool uwf_log_take_function(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	uwf_log_report_name_function(scan->report, match->end);
	return scan->report;
}

bool uwf_log_take_symbolized_frame(struct uwf_log_scan *scan, struct uwf_pattern_match *match)
{
	if (!uwf_log_scan_is_at(scan, match->fields[2].value))
		return false;
	uwf_log_report_name_function(scan->report, match->start + 1);
	return true;
}

/** Two headlines in a row leave it open which of them the next dump belongs to. */
static void open_report(struct uwf_log_scan *scan, const struct uwf_pattern_match *match)
{
	const struct uwf_log_report *last = scan->report;
	if (!last || !uwf_log_report_is_real(last))
		return;
	scan->report = NULL;
	if (scan->dialect->interleaves && !last->has_dump && !last->refusal &&
	    !uwf_log_scan_is_far(scan, match))
		uwf_log_scan_report(scan)->refusal = interleaved;
}

static void take_phrase(struct uwf_log_scan *scan, const struct uwf_log_rule *rule,
			const struct uwf_pattern_match *match)
{
	struct uwf_log_facts facts = {0};
	for (size_t i = 0; i < UWF_PATTERN_FIELDS_MAX; i++)
		if (rule->facts[i])
			uwf_log_facts_set(&facts, rule->facts[i], match->fields[i].value);
	uwf_log_scan_break(scan);
	if (rule->opens)
		open_report(scan, match);
	if (rule->yields)
		uwf_log_facts_merge(&uwf_log_scan_report(scan)->facts, &facts);
	else if (facts.others.known || facts.regs[0].known)
		uwf_log_scan_add(scan, &facts);
	if (rule->refusal)
		uwf_log_scan_report(scan)->refusal = rule->refusal;
	if (rule->why_no_pc)
		uwf_log_scan_report(scan)->why_no_pc = rule->why_no_pc;
	scan->expects_regs = rule->heads_regs;
	scan->rows = rule->rows;
}

bool uwf_log_scan_apply(struct uwf_log_scan *scan, const struct uwf_log_rule *rule,
			struct uwf_pattern_match *match)
{
	if (!rule->take)
		take_phrase(scan, rule, match);
	else if (!rule->take(scan, match))
		return false;
	scan->last_end = match->end;
	return true;
}
