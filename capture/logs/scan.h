/** Gathers one dialect's phrases into reports. */
#pragma once

#include "capture/logs/dialect.h"
#include "capture/logs/function.h"

enum { UWF_LOG_REPORTS_MAX = 1 << 16 };

/** In the order in which they start. */
struct uwf_log_reports {
	struct uwf_log_report **items;
	size_t count;
};

void uwf_log_reports_deinit(struct uwf_log_reports *reports);

/** Set `dialect` and `reports`, and leave the rest zero. */
struct uwf_log_scan {
	const struct uwf_log_dialect *dialect;
	struct uwf_log_reports *reports;
	/** The one that is being read, or NULL. */
	struct uwf_log_report *report;
	/** Where the dialect's last phrase ended. */
	const char *last_end;

	/** A run of registers. It joins a report as a whole, so that two are never mixed. */
	struct uwf_log_facts dump, dump_first;
	bool in_dump, tangled;
	/** The dump repeats registers among prose, so it gives way to the report. */
	bool dump_yields;
	/** A heading or a command says that the next registers are this dialect's. */
	bool expects_regs;
	/** Where the dump names the function at its pc, or NULL. */
	const char *dump_function;
	/** A debugger's number for the selected thread. */
	uint64_t thread;

	/** The hex dump that is being read, or NULL, and the address of its next row, or 0. */
	const struct uwf_log_rows *rows;
	uint64_t next_row_addr;
	bool in_mappings, in_stack;
};

/** Takes a phrase. Returns false if the rule rejects it. */
bool uwf_log_scan_apply(struct uwf_log_scan *scan, const struct uwf_log_rule *rule,
			struct uwf_pattern_match *match);

/** Ends the run of registers and any list. Call it at the end of the text too. */
void uwf_log_scan_break(struct uwf_log_scan *scan);

/** Ends the report, so that what follows starts another. */
void uwf_log_scan_close(struct uwf_log_scan *scan);

/** The current report, which is started if there is none. */
struct uwf_log_report *uwf_log_scan_report(struct uwf_log_scan *scan);

/** Adds @facts to the current report, or to a new one if they contradict it. */
void uwf_log_scan_add(struct uwf_log_scan *scan, const struct uwf_log_facts *facts);

/** Whether @match is too far from the last phrase to be in the same list. */
bool uwf_log_scan_is_far(const struct uwf_log_scan *scan, const struct uwf_pattern_match *match);

/** Whether the current report has this pc. */
bool uwf_log_scan_is_at(const struct uwf_log_scan *scan, uint64_t pc);

/** Where @text comes within @max_size bytes after @match, or NULL. */
const char *uwf_log_scan_find(const struct uwf_pattern_match *match, const char *text,
			      size_t max_size);

/** Adds to the run of registers. Returns false if @name is none, or is out of place. */
bool uwf_log_scan_reg(struct uwf_log_scan *scan, const struct uwf_pattern_match *match,
		      const char *name, uint64_t value);

/** For `take`, where the fields are a register's name and its value. */
bool uwf_log_take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** The same, for a spelling that other dialects share: it must be under the dialect's heading. */
bool uwf_log_take_expected_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** The same, for the one register that is printed with 8 digits. */
bool uwf_log_take_cpsr(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** For `take`, where the field is a signal frame's REG_CSGSFS. */
bool uwf_log_take_selectors(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** For `take`, where the first field is the name of a register whose value no rule could read. */
bool uwf_log_take_damaged_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** For `take`, where the name of the function at the pc follows the phrase. */
bool uwf_log_take_function(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** For `take`, on a frame as backtrace_symbols() prints it. The fields are name, offset and pc. */
bool uwf_log_take_symbolized_frame(struct uwf_log_scan *scan, struct uwf_pattern_match *match);
