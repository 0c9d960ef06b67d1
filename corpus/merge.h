/** Adds other corpora and case files to a corpus. Only what has been checked gets in. */
#pragma once

#include "base/observer.h"
#include "corpus/writer.h"

/** To begin, set `observer` and the writer's path. To end, flush the writer. */
struct uwf_merge {
	const struct uwf_observer *observer;
	struct uwf_writer writer;
	/** Those that the destination is known to have. */
	struct uwf_id_set sound_modules;
	/** What was copied from corpora, the packs that were there already, and the case files. */
	size_t pack_count, module_count, present_count, file_count;
};

void uwf_merge_deinit(struct uwf_merge *merge);

/**
 * @source is a corpus, a .uwf file or a folder of them. What is damaged there, or has edits, goes
 * to the observer as a problem and is left out. A sound file replaces its damaged copy.
 */
UWF_CHECKED struct uwf_error *uwf_merge_add(struct uwf_merge *merge, const char *source);
