/** A campaign's findings: one `.uwf` file for each signature. */
#pragma once

#include "core/case.h"

/** Set the members down to `forward`, and leave the rest zero. */
struct uwf_findings {
	const char *folder;
	/** Called once for each signature, when its file is on disk and will not change. */
	void (*report)(void *context, const char *path, const struct uwf_case *kase);
	void *context;
	/** Keep a file for each build of the target, since one may be mended and another not. */
	bool by_build;
	/** If set, it gets each finding that would be saved, and nothing is saved or reported. */
	struct uwf_error *(*forward)(void *context, const struct uwf_case *kase);

	/** What the campaign knows of each signature that it has met, by its hash. */
	struct uwf_id_set signatures;
	/** The same, in the order in which they were met. */
	struct uwf_met_signature **met;
	size_t count;
	struct uwf_dormant_finding *dormant;
	size_t dormant_count;
};

void uwf_findings_deinit(struct uwf_findings *findings);

/** A signature keeps its first case, except that a corrupt case gives way to one that is not. */
bool uwf_findings_want(const struct uwf_findings *findings, const struct uwf_case *kase);

/**
 * Saves a finding that is wanted, and may take *@kase. The report of a corrupt finding is held
 * back, since it may yet give way.
 */
UWF_CHECKED struct uwf_error *uwf_findings_add(struct uwf_findings *findings,
					       struct uwf_case **kase);

/** The same for one that is in the folder already, at @path. If it is not wanted, it is removed. */
void uwf_findings_keep(struct uwf_findings *findings, const char *path, struct uwf_case **kase);

/** Notes a corrupt finding that is not run. Its file is removed if the signature recurs. */
void uwf_findings_note_dormant(struct uwf_findings *findings, const char *path,
			       const struct uwf_case *kase);

void uwf_findings_report_held(struct uwf_findings *findings);
