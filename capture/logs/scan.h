/** Gathers one dialect's phrases into reports. */
#pragma once

#include "capture/logs/dialect.h"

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

	/** The hex dump that is being read, or NULL, and the address of its next row, or 0. */
	const struct uwf_log_rows *rows;
	uint64_t next_row_addr;
	bool in_mappings;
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

/** Adds to the run of registers. Returns false if @name is none, or is out of place. */
bool uwf_log_scan_reg(struct uwf_log_scan *scan, const struct uwf_pattern_match *match,
		      const char *name, uint64_t value);

/** For `take`, where the fields are a register's name and its value. */
bool uwf_log_take_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** For `take`, where the first field is the name of a register whose value no rule could read. */
bool uwf_log_take_damaged_reg(struct uwf_log_scan *scan, struct uwf_pattern_match *match);
