/**
 * Remembers, in the folder of findings, which instructions of a module have passed a set of checks.
 * One that failed is never remembered, so each sweep finds its own findings anew.
 */
#pragma once

#include "base/observer.h"
#include "fuzz/sweep/code/space.h"

struct uwf_sweep_record {
	const char *folder;
	/** Text that tells this set of checks from every other. */
	const char *checks;
	const struct uwf_observer *observer;
};

/** Marks those instructions as visited, and what can follow them as planted. */
void uwf_sweep_resume(const struct uwf_sweep_record *record, struct uwf_swept_code *code,
		      struct uwf_swept_module *module);

UWF_CHECKED struct uwf_error *uwf_sweep_remember(const struct uwf_sweep_record *record,
						 const struct uwf_swept_module *module);
