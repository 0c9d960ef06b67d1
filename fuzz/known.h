/** The known-findings file: signatures that do not fail a run, each with a reason. See docs/ci.md.
 */
#pragma once

#include "core/error.h"

#include <stdbool.h>

struct uwf_known_entry {
	/** A `*` in it stands for any text. */
	char *signature;
	/** Text from the user, in any encoding. */
	char *reason;
	size_t line;
	/** What the run has shown: its target ran, something failed so, a case saved so did not. */
	bool tested, met, mended;
};

/** `{0}` knows nothing. */
struct uwf_known {
	const char *path;
	struct uwf_known_entry *items;
	size_t count;
};

/** @path is borrowed. @known starts zeroed, and needs uwf_known_deinit() even on failure. */
UWF_CHECKED struct uwf_error *uwf_known_load(const char *path, struct uwf_known *known);
void uwf_known_deinit(struct uwf_known *known);

/** The first entry that covers @signature, or NULL. */
const struct uwf_known_entry *uwf_known_find(const struct uwf_known *known, const char *signature);

/** The same, for a failure of this run: every entry that covers it is marked as met. */
const struct uwf_known_entry *uwf_known_meet(struct uwf_known *known, const char *signature);

/** Notes that the target of this name ran. Entries of other targets are never stale. */
void uwf_known_note_target(struct uwf_known *known, const char *name);

/** Notes that a case which was saved with @signature does not fail that way now. */
void uwf_known_note_mended(struct uwf_known *known, const char *signature);

static inline bool uwf_known_is_stale(const struct uwf_known_entry *entry)
{
	return entry->tested && !entry->met;
}

/** The line that would list @signature, without its end. The caller frees it. */
char *uwf_known_format(const char *signature, const char *reason);

/** Adds that line to the file, which need not exist, unless an entry covers @signature. */
UWF_CHECKED struct uwf_error *uwf_known_append(const char *path, const char *signature,
					       const char *reason);
