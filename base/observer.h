/** How long-running work talks to whoever started it. Every member is required. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct uwf_observer {
	/** Something that the user should know, which does not make the work fail. */
	void (*notice)(const char *format, ...) __attribute__((format(printf, 1, 2)));
	/** A part of the work failed and the rest goes on. Takes @err, and ignores NULL. */
	void (*problem)(struct uwf_error *err);
	void (*progress)(const char *unit, uint64_t done, uint64_t total);
	/** Whether to wind up early, keeping what is done. */
	bool (*interrupted)(void);
};

/** Seconds on a monotonic clock. */
double uwf_clock_seconds(void);
