/** Interrupts a target that has run past its time limit, in another process. */
#pragma once

#include "replay/protocol.h"

#include <stdbool.h>

enum { UWF_WATCHDOG_TICK_MS = 10 };

/** Set the first two members and leave the rest zero. */
struct uwf_watchdog {
	pid_t pid;
	struct uwf_control *control;
	uint64_t beat;
	double checked_at, cpu_seconds, stalled_seconds;
};

/** Call it at every tick. Returns false once the target has ignored the interruption for long. */
bool uwf_watchdog_check(struct uwf_watchdog *watchdog);
