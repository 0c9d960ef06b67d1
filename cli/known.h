/** What `fuzz` and `replay` do with --known. */
#pragma once

#include "cli/verb.h"
#include "fuzz/known.h"

#include <jansson.h>

/** The row for a struct of options that has `const char *known`. */
// clang-format off
#define UWF_KNOWN_OPTION(type) \
	{"known", 0, UWF_OPTION_TEXT, offsetof(type, known), "FILE", \
	 "signatures, each with a reason, that do not fail the run", 0}
// clang-format on

struct uwf_gate {
	struct uwf_cli *cli;
	struct uwf_known known;
	/** Of the failures so far. */
	uint64_t known_count, new_count;
};

/** @path may be NULL, and then every failure is new. Needs uwf_gate_deinit() even on failure. */
UWF_CHECKED struct uwf_error *uwf_gate_init(struct uwf_gate *gate, struct uwf_cli *cli,
					    const char *path);
void uwf_gate_deinit(struct uwf_gate *gate);

/** Counts a failure. Gives its reason if it is known, and otherwise makes the exit status 1. */
const char *uwf_gate_admit(struct uwf_gate *gate, const char *signature);

/** Says how many failures were new, and names the entries that nothing failed as. */
void uwf_gate_summarize(const struct uwf_gate *gate);

/** The signatures of those entries. */
json_t *uwf_gate_stale_json(const struct uwf_gate *gate);
