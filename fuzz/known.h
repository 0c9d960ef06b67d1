/** The known-findings file: signatures that do not fail a run, each with a reason. See
 * docs/guide/ci.md.
 */
#pragma once

#include "core/case.h"

struct uwf_known_entry {
	/** A `*` in it stands for any text. It may also be a cause's id, which is never stale. */
	char *signature;
	/** Text from the user, in any encoding. */
	char *reason;
	size_t line;
	/** Whether its target ran, a failure matched it, and a case saved with it now passes. */
	bool tested, met, mended;
};

/** `{0}` knows nothing. */
struct uwf_known {
	const char *path;
	struct uwf_known_entry *items;
	size_t count;
	/** The failures of this run so far. */
	uint64_t known_count, new_count;
};

/** Borrows @path, which may be NULL. @known starts zeroed, and always needs deinit. */
UWF_CHECKED struct uwf_error *uwf_known_load(const char *path, struct uwf_known *known);
void uwf_known_deinit(struct uwf_known *known);

/** The first entry that covers @signature, or NULL. */
const struct uwf_known_entry *uwf_known_find(const struct uwf_known *known, const char *signature);

/** The same for the signature or the cause of @failure. */
const struct uwf_known_entry *uwf_known_find_failure(const struct uwf_known *known,
						     const struct uwf_result *failure);

/** Marks the entries that cover @failure, so that they are not stale. */
void uwf_known_note_met(struct uwf_known *known, const struct uwf_result *failure);

/** Does that and counts it as a failure of this run. Gives its reason, or NULL. */
const char *uwf_known_meet(struct uwf_known *known, const struct uwf_result *failure);
/** Notes that the target of this name ran. Entries of other targets are never stale. */
void uwf_known_note_target(struct uwf_known *known, const char *name);

/** Notes that a case which was saved with @signature does not fail that way now. */
void uwf_known_note_mended(struct uwf_known *known, const char *signature);

/** Does those three for the @result of replaying @kase on @target. */
const char *uwf_known_note_replay(struct uwf_known *known, const struct uwf_case *kase,
				  const char *target, const struct uwf_result *result);

static inline bool uwf_known_is_stale(const struct uwf_known_entry *entry)
{
	return entry->tested && !entry->met;
}

/** Adds that line to the file, which need not exist, unless an entry covers @signature. */
UWF_CHECKED struct uwf_error *uwf_known_append(const char *path, const char *signature,
					       const char *reason);
