/** Takes up what earlier campaigns left in a folder. Nothing counts before it has failed again. */
#pragma once

#include "fuzz/campaign.h"
#include "fuzz/findings.h"
#include "replay/runner.h"

/**
 * Adds the folder's findings of @judge's target to @findings if they still fail, and moves them
 * aside if not. Those of other targets are left alone.
 */
UWF_CHECKED struct uwf_error *uwf_resume(const struct uwf_campaign_options *options,
					 const struct uwf_bases *bases, struct uwf_runner *judge,
					 struct uwf_findings *findings);

/** Runs a saved finding. The copy that this gives is a finding if the case still fails. */
UWF_CHECKED struct uwf_error *uwf_resume_retry(struct uwf_runner *judge,
					       const struct uwf_case *saved,
					       struct uwf_case **retried_out,
					       enum uwf_verdict *verdict_out);
