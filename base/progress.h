/** The rate of work that goes in phases, and the time that the current phase has left. */
#pragma once

#include "base/bytes.h"

/** `{0}` has seen no work yet. */
struct uwf_progress {
	const char *unit;
	uint64_t done, total;
	/** The first report of this phase. The rate is measured from it. */
	uint64_t first_done;
	double first_at;
};

/**
 * Takes a report as an observer gets it. Another unit or total, or a count that goes back, starts a
 * phase. @unit is borrowed until the next call.
 */
void uwf_progress_note(struct uwf_progress *progress, const char *unit, uint64_t done,
		       uint64_t total, double now);

/** Appends "30 of 90 cases, 15 a second, 4 s left", or as much of it as is known. */
void uwf_progress_describe(const struct uwf_progress *progress, double now, struct uwf_bytes *out);
