/** The `frames` of a result in JSON. They are most of what `replay --json` prints. */
#pragma once

#include "core/result.h"

#include <jansson.h>

/** For a single result: the list that uwf_frames_json_put() gives as text. */
json_t *uwf_frames_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result);

/** Remembers text, so that each place in a module is looked up and encoded only once. */
struct uwf_frames_memo *uwf_frames_memo_create(void);
void uwf_frames_memo_destroy(struct uwf_frames_memo *memo);

void uwf_frames_json_put(struct uwf_frames_memo *memo, const struct uwf_snapshot *snapshot,
			 const struct uwf_result *result, struct uwf_bytes *out);
