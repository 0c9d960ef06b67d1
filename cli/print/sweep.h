/** What `sweep` prints. */
#pragma once

#include "fuzz/known.h"
#include "fuzz/sweep/options.h"

void uwf_sweep_print_progress(const struct uwf_sweep_stats *stats);
/** @known_reason is NULL for a new finding. */
void uwf_sweep_print_finding(const struct uwf_sweep_finding *finding, const char *known_reason,
			     bool json);
void uwf_sweep_print_summary(const struct uwf_sweep_options *options,
			     const struct uwf_sweep_stats *stats, const struct uwf_known *known,
			     bool json);
