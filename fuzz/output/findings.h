/** A campaign's findings: one `.uwf` file for each cause. */
#pragma once

#include "core/case.h"

/** What is remembered of a cause. A file from release 0.1.0 has none, and goes by its signature. */
struct uwf_kept_finding {
	struct uwf_id hash;
	/** NULL if the finding was forwarded. */
	char *path;
	char *signature;
	struct uwf_cause cause;
	/** As in core/cause/rank.h. */
	uint32_t rank;
	/** It is edited, and a case with no edits has failed with its signature too. */
	bool also_unedited;
	/** The case in that file, until it has been reported. */
	struct uwf_case *held;
};

/** Set the members down to `forward`, and leave the rest zero. */
struct uwf_findings {
	const char *folder;
	/** Called once for each cause, when its file is on disk and will not change. May be NULL.
	 */
	void (*report)(void *context, const struct uwf_kept_finding *kept,
		       const struct uwf_case *kase);
	/** Called once for each signature, even if no file is kept with it. May be NULL. */
	void (*meet)(void *context, const struct uwf_result *failure);
	void *context;
	/** Keep a file for each build of the target, since one may be mended and another not. */
	bool by_build;
	/** Report nothing for now, since better cases of the same causes are about to come. */
	bool holds_all;
	/** If set, it gets each finding that is wanted, and nothing is saved or reported. */
	struct uwf_error *(*forward)(void *context, const struct uwf_case *kase);

	struct uwf_id_set causes, signatures;
	/** The causes, in the order in which they were met, and in the end by rank. */
	struct uwf_kept_finding **kept;
	size_t count;
	struct uwf_dormant_finding *dormant;
	size_t dormant_count;
};

void uwf_findings_deinit(struct uwf_findings *findings);

/** A cause keeps its best-ranked case, until that has been reported. */
bool uwf_findings_would_keep(const struct uwf_findings *findings, const struct uwf_case *kase);

/** Whether it would be kept, or is the first with its signature, or the first unedited one. */
bool uwf_findings_want(const struct uwf_findings *findings, const struct uwf_case *kase);

/**
 * Saves a finding that is to be kept, and may take *@kase. The report of one that is corrupt or
 * spoils the handler's arguments is held back to the end.
 */
UWF_CHECKED struct uwf_error *uwf_findings_add(struct uwf_findings *findings,
					       struct uwf_case **kase);

/** The same for one that is in the folder already, at @path. If it is not kept, it is removed. */
void uwf_findings_keep(struct uwf_findings *findings, const char *path, struct uwf_case **kase);

/** Notes a corrupt finding that is not run. Its file is removed if its cause recurs. */
void uwf_findings_note_dormant(struct uwf_findings *findings, const char *path,
			       const struct uwf_case *kase);

/** Ends `holds_all`, and reports by rank those that are not held back to the end. */
void uwf_findings_release(struct uwf_findings *findings);

/** Reports all the rest, and leaves `kept` sorted by rank. */
void uwf_findings_finish(struct uwf_findings *findings);
