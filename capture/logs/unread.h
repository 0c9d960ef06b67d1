/** Notices registers that a text states in a form or a place that no dialect reads. */
#pragma once

#include "capture/logs/facts.h"
#include "core/snapshot.h"

enum { UWF_LOG_UNREAD_MAX = 256 };

/** `{0}` is empty. */
struct uwf_log_unread {
	struct uwf_log_stated_reg {
		char name[4];
		uint64_t value;
	} items[UWF_LOG_UNREAD_MAX];
	size_t count;
};

/** Looks at a word that no rule took. */
void uwf_log_unread_note(struct uwf_log_unread *unread, const char *word, size_t length);

/** Forgets those that have the same value in @snapshot. */
void uwf_log_unread_drop(struct uwf_log_unread *unread, const struct uwf_snapshot *snapshot);

/** Their names, each once, with commas, or NULL. The caller frees it. */
char *uwf_log_unread_list(const struct uwf_log_unread *unread);
