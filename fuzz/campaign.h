/** Fuzzes a target: keeps a libFuzzer worker going, confirms its failures and saves them. */
#pragma once

#include "fuzz/bases.h"
#include "fuzz/options.h"

/** @bases is finished, and not empty. @stats is filled in even on failure. */
UWF_CHECKED struct uwf_error *uwf_campaign_run(const struct uwf_campaign_options *options,
					       const struct uwf_bases *bases,
					       struct uwf_campaign_stats *stats);
