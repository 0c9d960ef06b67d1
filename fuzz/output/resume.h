/** Resumes from earlier campaigns in a folder. Their findings count only if they fail again. */
#pragma once

#include "fuzz/bases.h"
#include "fuzz/options.h"
#include "fuzz/output/findings.h"

/**
 * Adds the folder's findings of the campaign's target to @findings if they still fail, and moves
 * them aside if not. Those of other targets are left alone.
 */
UWF_CHECKED struct uwf_error *uwf_campaign_resume(const struct uwf_campaign_options *options,
						  const struct uwf_bases *bases,
						  struct uwf_findings *findings);
