/** A campaign's folder of findings: one `.uwf` file for each signature. */
#pragma once

#include "core/case.h"

/** Set the first three members and leave the rest zero. */
struct uwf_findings {
	const char *folder;
	/** Called once for each signature, when its file is on disk and will not change. */
	void (*report)(void *context, const char *path, const struct uwf_case *kase);
	void *context;
	/** What the campaign knows of each signature that it has met, by its hash. */
	struct uwf_id_set signatures;
	/** The same, in the order in which they were met. */
	struct uwf_met_signature **met;
	size_t count;
};

void uwf_findings_deinit(struct uwf_findings *findings);

/**
 * Saves a finding, and may take *@kase. A signature keeps the first sound file that this or an
 * earlier campaign left, except that a corrupt case gives way to one that is not. So the report of
 * a corrupt finding is held back.
 */
UWF_CHECKED struct uwf_error *uwf_findings_add(struct uwf_findings *findings,
					       struct uwf_case **kase);

void uwf_findings_report_held(struct uwf_findings *findings);
