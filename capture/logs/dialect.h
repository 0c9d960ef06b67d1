/**
 * A dialect is a table of phrases. They are looked for at every word, whatever comes before on the
 * line, so prefixes and prose need no rules.
 */
#pragma once

#include "capture/logs/pattern.h"
#include "capture/logs/report.h"

struct uwf_log_scan;

/** How the rows of a hex dump look. */
struct uwf_log_rows {
	/** The sum of the sizes that a unit may have, from 1, 2, 4 and 8 bytes. */
	uint8_t unit_sizes;
	/** A column of text may follow this many bytes. */
	uint8_t row_size;
	/** Each unit starts with 0x. */
	bool prefixed;
};

struct uwf_log_rule {
	/** See pattern.h. */
	const char *pattern;
	/** The enum uwf_log_fact of each field. Facts that contradict the report start the next. */
	uint8_t facts[UWF_PATTERN_FIELDS_MAX];
	/** Always starts a new report, since it may have no pc that could contradict the last. */
	bool opens;
	/** Its facts are used only where the report has none. */
	bool yields;
	/** It is the heading of registers, which uwf_log_take_expected_reg() reads only there. */
	bool heads_regs;
	/** It is the heading of such rows. */
	const struct uwf_log_rows *rows;
	/** Copied to the report's fields of these names. */
	const char *refusal, *why_no_pc;
	/** Instead of all the above. It may move the match's end, or return false to reject it. */
	bool (*take)(struct uwf_log_scan *scan, struct uwf_pattern_match *match);
};

struct uwf_log_dialect {
	/** The `source` of its snapshots. */
	const char *name;
	/** The first that fits is taken. Ends with `{0}`. */
	const struct uwf_log_rule *rules;
	/** What to paste as well, where a report is of no use. A sentence. */
	const char *advice;
	/** It calls AArch64's registers r0 to r31. */
	bool r_is_x;
	/** Accept a dump only after a headline, or if it starts at the first register. */
	bool guarded;
	/** Threads that crash together write to one stream. */
	bool interleaves;
	/** Require a register dump, since a lone pc may be of any frame or thread. */
	bool needs_dump;
};

extern const struct uwf_log_dialect uwf_log_hotspot, uwf_log_openj9, uwf_log_go, uwf_log_gdb,
	uwf_log_tombstone, uwf_log_sanitizer, uwf_log_kernel, uwf_log_lldb, uwf_log_ruby,
	uwf_log_redis, uwf_log_stackwalk;

#define UWF_LOG_FOREIGN "is from an architecture other than x86-64 and AArch64"
