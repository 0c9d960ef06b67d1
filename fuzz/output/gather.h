/** Merges the folders of several campaigns into one. It runs no target. */
#pragma once

#include "base/observer.h"
#include "fuzz/output/findings.h"

/** Set `observer` and the findings' folder, and leave the rest zero. */
struct uwf_gather {
	const struct uwf_observer *observer;
	struct uwf_findings findings;
	/** Findings that were added or already there, and other files that were added. */
	size_t added_count, present_count, state_count;
};

/** Creates the folder, and takes stock of it. Of each cause and build, it keeps one file. */
UWF_CHECKED struct uwf_error *uwf_gather_begin(struct uwf_gather *gather);
void uwf_gather_deinit(struct uwf_gather *gather);

/** @source is a campaign's folder or one finding. What is wrong there goes to the observer. */
UWF_CHECKED struct uwf_error *uwf_gather_add(struct uwf_gather *gather, const char *source);
