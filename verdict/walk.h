/** The frames that a target reports, and whether they would ever end. */
#pragma once

#include "core/result.h"

enum { UWF_FRAMES_MAX = 1 << 20 };

/** `{0}` is that of a target whose frames cannot be seen. */
struct uwf_walk {
	/** How many frames were reported. Only the first UWF_FRAMES_MAX are in `frames`. */
	size_t count;
	struct uwf_frame *frames;
	/** The target said that it ends the walk early. */
	bool gave_up;
	/** NULL, or why the walk is taken to be endless. */
	const char *endless;
	/** In place: the handler has called a walker, although that may have given no frame. */
	bool was_read;
	/** Its frames are no return addresses, and it may have a depth limit that it does not tell.
	 */
	bool has_ids, has_unknown_limit;

	size_t limit;
	bool is_patient;
	/** Brent's cycle detection: each frame is compared with the last one at a power of two. */
	struct uwf_frame anchor;
	/** How many frames there were when one first came again, or 0. */
	size_t repeated_at;
};

/**
 * @frames has room for UWF_FRAMES_MAX. A walk that @is_patient may go round a cycle many times,
 * since a target with a depth limit will leave it.
 */
void uwf_walk_init(struct uwf_walk *walk, const struct uwf_snapshot *view, struct uwf_frame *frames,
		   bool is_patient);
/** Whether it has more frames than the stack can hold. Only a patient walk goes on then. */
bool uwf_walk_is_overlong(const struct uwf_walk *walk);
/** Returns false if the target should stop. Async-signal-safe. */
bool uwf_walk_add(struct uwf_walk *walk, const struct uwf_snapshot *view, struct uwf_frame frame);
