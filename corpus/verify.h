/** Reads and checks every file of a corpus. */
#pragma once

#include "base/observer.h"

struct uwf_verification {
	/** Called once for each file that is damaged or missing. Takes ownership of @err. */
	void (*on_damage)(void *context, const char *path, struct uwf_error *err);
	void *context;
	/** Of the sound files. A snapshot counts once for each pack that holds it. */
	size_t pack_count, snapshot_count, module_count;
	size_t damaged_count;
};

UWF_CHECKED struct uwf_error *uwf_verify(const char *corpus_path,
					 const struct uwf_observer *observer,
					 struct uwf_verification *verification);
