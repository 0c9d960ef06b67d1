/** Which signals a campaign in place takes as its bases. */
#pragma once

#include "core/case.h"

#include <sys/types.h>

/** Where to find handlers that are about to run. Set `trace_path`, `argv` or `pid`. */
struct uwf_signal_selection {
	const char *trace_path;
	char *const *argv;
	pid_t pid;
	/** Bit N - 1 stands for signal N. */
	uint64_t signals;
	/** Of more signals than this, so many are spread over the run and over distinct pcs. */
	uint64_t max_count;
	/** How much of the run's start to leave out. */
	double after_seconds;
	/** How many jobs will share the cases. */
	uint64_t job_count;
	/** How long the campaign has for them all. 0 is no limit. */
	double campaign_seconds;
	/** Live: how long to wait for the first signal, and over how long to spread the others. */
	double patience_seconds, window_seconds;
	/** As in replay/in_place/source/walkers.h. */
	const char *frames_option;
	/** Takes each case. */
	void (*offer)(void *context, struct uwf_case *kase);
	void *context;
};
