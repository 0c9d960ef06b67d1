/** How two cases differ, as a handler would see them: with their edits applied. */
#pragma once

#include "core/case.h"

struct uwf_difference {
	/** Such as "register", "vector" or "memory". Differences of one kind come together. */
	const char *kind;
	const char *place;
	/** What each case has there, in words or hex. NULL if it is absent or unknown. */
	const char *left, *right;
};

struct uwf_comparison {
	/** Views, whose modules are loaded. */
	const struct uwf_snapshot *left, *right;
	void (*visit)(void *context, const struct uwf_difference *difference);
	void *context;
};

/** All that the next function leaves out. */
void uwf_compare_state(const struct uwf_comparison *comparison);

/** Word by word. A stretch that only one side has is one difference. Modules are not read. */
void uwf_compare_memory(const struct uwf_comparison *comparison);

/** In place of those two, if either case is a branch trace. */
void uwf_compare_traces(const struct uwf_comparison *comparison);
