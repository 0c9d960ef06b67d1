/** Finds the crash reports in a text, and makes snapshots of them. It touches no file. */
#pragma once

#include "core/snapshot.h"

enum { UWF_LOG_MAX_SIZE = 64 << 20 };

struct uwf_log_entry {
	/** The dialect's name, and what to try if there is no snapshot. */
	const char *source, *advice;
	/** Sealed, with its layout. NULL if the report is of no use. */
	struct uwf_snapshot *snapshot;
	/**
	 * With a snapshot, what was lost or assumed, which may be empty. Without one, the reason,
	 * as words that follow "the report".
	 */
	char *remark;
	/** What the report calls the function at the pc. May be empty. */
	char *function;
	/** 0 if unknown. */
	uint32_t pid, tid;
};

struct uwf_log {
	struct uwf_log_entry *entries;
	size_t count;
	/** The names of registers that the text states and no snapshot has, or NULL. */
	char *unread_regs;
	/** There were too many reports, and the rest of the text was not read. */
	bool overflowed;
};

/** Any bytes will do. */
void uwf_log_init(struct uwf_log *log, struct uwf_reader raw);
void uwf_log_deinit(struct uwf_log *log);
