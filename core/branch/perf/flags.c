#include "core/branch/perf/flags.h"

#include "base/alloc.h"

#include <stdio.h>

enum { TRACE_EDGES = UWF_BRANCH_TRACE_START | UWF_BRANCH_TRACE_END };

static uint32_t flag_of_letter(char letter)
{
	switch (letter) {
	case 'B':
		return UWF_BRANCH_TRACE_START;
	case 'E':
		return UWF_BRANCH_TRACE_END;
	case 'x':
		return UWF_BRANCH_IN_TRANSACTION;
	case 'D':
		return UWF_BRANCH_INTERRUPTS_OFF;
	case 't':
		return UWF_BRANCH_INTERRUPTS_TOGGLED;
	case 'm':
		return UWF_BRANCH_MISPREDICTED;
	case 'n':
		return UWF_BRANCH_NOT_TAKEN;
	default:
		return 0;
	}
}

/** Early perf printed one letter for each bit, and it still does for a rare mix. */
static bool take_letters(struct uwf_scan *scan, struct uwf_branch_record *record)
{
	static const char *const spellings[UWF_BRANCH_KIND_COUNT] = {
		[UWF_BRANCH_NONE] = "",	      [UWF_BRANCH_CALL] = "bc",
		[UWF_BRANCH_RETURN] = "br",   [UWF_BRANCH_JCC] = "bo",
		[UWF_BRANCH_JMP] = "b",	      [UWF_BRANCH_SYSCALL] = "bcs",
		[UWF_BRANCH_SYSRET] = "brs",  [UWF_BRANCH_INT] = "bci",
		[UWF_BRANCH_HW_INT] = "bcyi", [UWF_BRANCH_IRET] = "bri",
		[UWF_BRANCH_ASYNC] = "by",    [UWF_BRANCH_TX_ABORT] = "bA",
		[UWF_BRANCH_VMENTRY] = "bcg", [UWF_BRANCH_VMEXIT] = "bch",
	};
	char letters[8] = "";
	size_t count = 0;
	for (struct uwf_scan word = uwf_scan_word(scan); word.at < word.end; word.at++) {
		uint32_t flag = flag_of_letter(*word.at);
		record->flags |= flag;
		if (!flag && count < sizeof(letters) - 1)
			letters[count++] = *word.at;
	}
	for (size_t kind = 0; kind < UWF_COUNT(spellings); kind++) {
		if (strcmp(letters, spellings[kind]) != 0)
			continue;
		bool is_bare_edge = kind == UWF_BRANCH_JMP && (record->flags & TRACE_EDGES);
		record->kind = is_bare_edge ? UWF_BRANCH_NONE : (enum uwf_branch_kind)kind;
		return kind != UWF_BRANCH_NONE || (record->flags & TRACE_EDGES);
	}
	return false;
}

static bool take_phrase(struct uwf_scan *scan, const char *phrase)
{
	struct uwf_scan rest = *scan;
	if (!uwf_scan_take(&rest, phrase))
		return false;
	if (!uwf_scan_take_gap(&rest) && *rest.at != '(' && *rest.at != '/')
		return false;
	*scan = rest;
	return true;
}

/** As in "jcc/miss,not_taken/". */
static bool take_events(struct uwf_scan *scan, uint32_t *flags)
{
	if (!uwf_scan_take(scan, "/"))
		return true;
	do {
		if (uwf_scan_take(scan, "miss"))
			*flags |= UWF_BRANCH_MISPREDICTED;
		else if (uwf_scan_take(scan, "not_taken"))
			*flags |= UWF_BRANCH_NOT_TAKEN;
		else
			return false;
	} while (uwf_scan_take(scan, ","));
	return take_phrase(scan, "/");
}

/** As in "(xD)". */
static bool take_state(struct uwf_scan *scan, uint32_t *flags)
{
	if (!uwf_scan_take(scan, "("))
		return true;
	for (; scan->at < scan->end && *scan->at && strchr("xDt", *scan->at); scan->at++)
		*flags |= flag_of_letter(*scan->at);
	return take_phrase(scan, ")");
}

bool uwf_perf_flags_parse(struct uwf_scan *scan, struct uwf_branch_record *record)
{
	if (take_phrase(scan, "tr strt"))
		record->flags |= UWF_BRANCH_TRACE_START;
	if (take_phrase(scan, "tr end"))
		record->flags |= UWF_BRANCH_TRACE_END;
	for (enum uwf_branch_kind kind = UWF_BRANCH_CALL;
	     kind < UWF_BRANCH_KIND_COUNT && !record->kind; kind++)
		if (take_phrase(scan, uwf_branch_kind_name(kind)))
			record->kind = kind;
	if (!record->kind && !record->flags)
		return take_letters(scan, record);
	return take_events(scan, &record->flags) && take_state(scan, &record->flags);
}

struct uwf_perf_flags_text uwf_perf_flags_format(const struct uwf_branch_record *record)
{
	static const char *const edges[] = {"", "tr strt ", "tr end  ", "tr strt tr end  "};
	static const char *const events[] = {"", "/miss/", "/not_taken/", "/miss,not_taken/"};
	static const char *const states[] = {"",     " (x)",  " (D)",  " (xD)",
					     " (t)", " (xt)", " (Dt)", " (xDt)"};
	struct uwf_perf_flags_text flags;
	snprintf(flags.text, sizeof(flags.text), "%s%s%s%s", edges[record->flags & TRACE_EDGES],
		 uwf_branch_kind_name(record->kind),
		 events[record->flags / UWF_BRANCH_MISPREDICTED % UWF_COUNT(events)],
		 states[record->flags / UWF_BRANCH_IN_TRANSACTION % UWF_COUNT(states)]);
	return flags;
}
