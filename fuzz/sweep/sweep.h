/** Visits each distinct instruction that a program runs, and checks unwinding there. */
#pragma once

#include "fuzz/sweep/options.h"

/** @stats starts zeroed, and is filled in even on failure. It is one if nothing was tested. */
UWF_CHECKED struct uwf_error *uwf_sweep_run(const struct uwf_sweep_options *options,
					    struct uwf_sweep_stats *stats);
void uwf_sweep_stats_deinit(struct uwf_sweep_stats *stats);
