/** Looks for what a handler's halts do not show: runaway time, stack use and changed state. */
#pragma once

#include "replay/in_place/copy/run.h"

/** Ends a run that has taken too long, waited too often or written too much. */
void uwf_run_check_limits(struct uwf_handler_run *run, uint64_t limit_microseconds);
/** Completes the observation of a run that is over. Its pages must have been collected. */
void uwf_run_observe(struct uwf_handler_run *run);
