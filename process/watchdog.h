/** Measures how long a process has gone without progress, and how much memory it holds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** How often to call uwf_watchdog_update(). A far longer gap is not counted. */
enum { UWF_WATCHDOG_TICK_MS = 10 };

/** Set the first two members as needed, and leave the rest zero. */
struct uwf_watchdog {
	/** Also measure the other members of the process group that the process leads. */
	bool watches_group;
	/** Do not count the time for which a debugger has stopped it. */
	bool allows_debugger;

	/**
	 * Time since the last progress, spent on a CPU or with every thread asleep. Waiting for a
	 * busy machine's CPU or disk does not count, so load causes no hangs.
	 */
	double stalled_seconds;
	/** Resident memory, without shared memory and files. */
	uint64_t memory_size;

	pid_t pid;
	uint64_t heartbeat;
	double checked_at, cpu_seconds;
};

/** Another @pid or @heartbeat than in the last call counts as progress. */
void uwf_watchdog_update(struct uwf_watchdog *watchdog, pid_t pid, uint64_t heartbeat);
