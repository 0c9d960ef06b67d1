/** What became of each cause between an old and a new build of a target. `{0}` has no cases. */
#pragma once

#include "core/case.h"

/** In order of urgency. */
enum uwf_fate { UWF_FATE_NEW, UWF_FATE_REMAINS, UWF_FATE_UNTESTED, UWF_FATE_FIXED, UWF_FATE_COUNT };

/** "new", "remains", "untested" or "fixed". */
const char *uwf_fate_name(enum uwf_fate fate);

/** A cause as one build shows it, on the case that came first. All NULL if it does not. */
struct uwf_build_failure {
	char *title, *signature;
	/** The case's file, or else its id. */
	char *name;
	struct uwf_cause cause;
};

struct uwf_build_change {
	enum uwf_fate fate;
	struct uwf_build_failure before, after;
	/** Of the old build's cases: how many the new one no longer fails so, and cannot run. */
	uint64_t fixed_count, untested_count;
	/** How many cases fail so with the new build. */
	uint64_t failing_count;
};

struct uwf_build_comparison {
	struct uwf_build_change *changes;
	size_t count;
};

void uwf_build_comparison_deinit(struct uwf_build_comparison *comparison);

/** Whether two failures of one case are the same fault. Offsets differ between builds. */
bool uwf_failures_are_alike(const struct uwf_result *before, const struct uwf_result *after);

/** Adds what the two builds made of one case. @path may be NULL. */
void uwf_build_comparison_add(struct uwf_build_comparison *comparison, const struct uwf_case *kase,
			      const char *path, const char *target, const struct uwf_result *before,
			      const struct uwf_result *after);

/** Sets each `fate`, and sorts by it. Call it once, after the last case. */
void uwf_build_comparison_finish(struct uwf_build_comparison *comparison);
