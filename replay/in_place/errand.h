/**
 * Only the process that traces a copy can run it, so a fuzzer that works in place has its
 * supervisor do each run. It fills in the errand, sends UWF_MESSAGE_ERRAND, and waits for any
 * reply.
 */
#pragma once

#include "core/result.h"
#include "replay/protocol.h"

/** The fuzzer's first argument, in place of a shared object. */
#define UWF_ERRAND_ARGUMENT "--in-place"

enum uwf_errand_status {
	UWF_ERRAND_DONE,
	/** The handler does not return on this base even as it is. */
	UWF_ERRAND_UNFIT,
	/** No more can be done. */
	UWF_ERRAND_FAILED,
};

enum { UWF_ERRAND_FRAMES_MAX = 256 };

struct uwf_errand {
	/** uwf_id_key() of the base. */
	uint64_t base_key;
	struct uwf_edits edits;

	uint32_t status, verdict, signal, finished;
	/** The base has had its share of the campaign's time. */
	uint32_t ends_turn;
	/** The digest and the frames are those of uwf_copy_survey(). */
	uint64_t site_key, digest, frame_count;
	struct uwf_frame frames[UWF_ERRAND_FRAMES_MAX];
};

/** In the half of the area that the board leaves free. */
static inline struct uwf_errand *uwf_errand_of(struct uwf_control *control)
{
	return (struct uwf_errand *)(void *)(control->area + UWF_CONTROL_AREA_SIZE / 2);
}
