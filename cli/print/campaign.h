/** What `fuzz` prints of a campaign. */
#pragma once

#include "fuzz/campaign.h"
#include "fuzz/known.h"

#include <jansson.h>

void uwf_campaign_print_start(const struct uwf_campaign_options *options,
			      const struct uwf_bases *bases);
void uwf_campaign_print_progress(const struct uwf_campaign_options *options,
				 const struct uwf_campaign_stats *stats);
json_t *uwf_verdict_counts_json(const uint64_t counts[UWF_VERDICT_COUNT]);
json_t *uwf_finding_json(const char *path, const struct uwf_case *kase, const char *known_reason);
/** @known_reason is NULL for a new finding. */
void uwf_campaign_print_finding(const char *path, const struct uwf_case *kase,
				const char *known_reason, bool json);
/** The same, and whether its signature has been reached unedited too. */
void uwf_campaign_print_kept(const struct uwf_kept_finding *kept, const struct uwf_case *kase,
			     const char *known_reason, bool json);
void uwf_campaign_print_ranked(const struct uwf_findings *findings);
json_t *uwf_ranked_json(const struct uwf_findings *findings);
/** It prints a line of JSON too if it is given @ranked, which is from uwf_ranked_json(). */
void uwf_campaign_print_summary(const struct uwf_campaign_stats *stats,
				const struct uwf_known *known,
				const struct uwf_campaign_options *options, json_t *ranked);
