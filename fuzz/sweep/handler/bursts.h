/**
 * Steps a thread through generated code for as long as it meets new instructions, and runs the
 * handler at each. Such code is rewritten and freed, so it gets no breakpoints.
 */
#pragma once

#include "fuzz/sweep/checks.h"

/** Of one thread. `{0}` is not in one. */
struct uwf_burst {
	unsigned step_count, extra_run_count;
	bool is_on, has_found_any, has_met_generated;
	/** How many bursts in a row have met no generated code at all, and when the first began. */
	unsigned idle_count;
	double idle_since;
	/** When it began, and when a thread that runs freely is next to be stopped. */
	double started, due;
	/** A stop before this time begins one only if the thread is in generated code. */
	double search_due;
};

bool uwf_bursts_are_wanted(const struct uwf_sweep *sweep);
/** Whether the process has executable memory that is no module's. */
bool uwf_space_has_generated_code(const struct uwf_space *space);

/**
 * Call it after uwf_visitor_arrive(), which has said whether the thread @is_stepped anyway. Returns
 * whether it is to be stepped.
 */
bool uwf_burst_arrive(struct uwf_burst *burst, struct uwf_sweep *sweep, struct uwf_visitor *visitor,
		      bool is_stepped);
/** Call it when a thread has been stopped because that was `due`, and then uwf_burst_arrive(). */
void uwf_burst_sample(struct uwf_burst *burst);
void uwf_burst_end(struct uwf_burst *burst);
