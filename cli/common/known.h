/** What `fuzz`, `replay` and `sweep` do with --known. */
#pragma once

#include "cli/verb.h"
#include "fuzz/known.h"

#include <jansson.h>

/** The row for a struct of options that has `const char *known`. */
#define UWF_KNOWN_OPTION                            \
	UWF_OPTION("known", 0, TEXT, known, "FILE", \
		   "signatures, each with a reason, that do not fail the run")

/** Prints the count of new failures, and the entries that matched nothing. */
void uwf_known_summarize(const struct uwf_known *known);

/** The signatures of those entries. */
json_t *uwf_known_stale_json(const struct uwf_known *known);

/** Names the file of the survey's causes, if any failure has met it. */
void uwf_known_suggest(const struct uwf_known *surveyed);
