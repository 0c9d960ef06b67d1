/** A campaign's folder of findings: one `.uwf` file for each signature. */
#pragma once

#include "core/case.h"

/** Set `folder` and leave the rest zero. */
struct uwf_findings {
	const char *folder;
	/** The hashes of the signatures that this campaign has met. */
	struct uwf_id_set signatures;
	uint64_t count;
};

void uwf_findings_deinit(struct uwf_findings *findings);

/**
 * Saves a finding, and gives its path for the caller to free, or NULL if the campaign has met its
 * signature before. A sound file that an earlier campaign left for the signature stays, and
 * replaces *@kase.
 */
UWF_CHECKED struct uwf_error *uwf_findings_add(struct uwf_findings *findings,
					       struct uwf_case **kase, char **path_out);
