/** The fuzzer's side of a struct uwf_mailbox. */
#pragma once

#include "replay/protocol.h"
#include "replay/worker/channel.h"

#include <unistd.h>

static inline void uwf_mailbox_put(struct uwf_mailbox *box, const struct uwf_id *base,
				   const struct uwf_edits *edits)
{
	box->base_key = uwf_id_key(base);
	box->edits.count = edits->count;
	memcpy(box->edits.items, edits->items, edits->count * sizeof(*edits->items));
}

/** Has the supervisor do the run, and ends this process if it can do no more. */
static inline void uwf_mailbox_ask_supervisor(struct uwf_control *control,
					      const struct uwf_id *base,
					      const struct uwf_edits *edits)
{
	uwf_mailbox_put(&control->mailbox, base, edits);
	control->beat++;
	uwf_channel_send(UWF_MESSAGE_REQUEST, 0);
	uwf_channel_receive();
	if (control->mailbox.status == UWF_REQUEST_FAILED)
		_exit(0);
}

/** NULL if the run was not done. Of the result's pointers, only `frames` is valid. */
static inline const struct uwf_result *uwf_mailbox_result(struct uwf_mailbox *box)
{
	box->result.frames = box->frames;
	bool is_valid = box->result.verdict < UWF_VERDICT_COUNT &&
			box->result.frame_count <= UWF_FRAMES_MAX;
	return box->status == UWF_REQUEST_DONE && is_valid ? &box->result : NULL;
}
