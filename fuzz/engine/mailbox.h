/** The fuzzer's side of a struct uwf_mailbox. */
#pragma once

#include "replay/protocol.h"

static inline void uwf_mailbox_put(struct uwf_mailbox *box, const struct uwf_id *base,
				   const struct uwf_edits *edits)
{
	box->base_key = uwf_id_key(base);
	box->edits.count = edits->count;
	memcpy(box->edits.items, edits->items, edits->count * sizeof(*edits->items));
}

/** NULL if the run was not done. Of the result's pointers, only `frames` is valid. */
static inline const struct uwf_result *uwf_mailbox_result(struct uwf_mailbox *box)
{
	box->result.frames = box->frames;
	bool is_valid = box->result.verdict < UWF_VERDICT_COUNT &&
			box->result.frame_count <= UWF_FRAMES_MAX;
	return box->status == UWF_REQUEST_DONE && is_valid ? &box->result : NULL;
}
