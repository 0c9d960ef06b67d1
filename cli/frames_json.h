/** The `frames` of a result in JSON. They are most of what `replay --json` prints. */
#pragma once

#include "core/result.h"

#include <jansson.h>

json_t *uwf_frames_json(const struct uwf_snapshot *snapshot, const struct uwf_result *result);

/** Appends the text of that list. Each place in a module is looked up and encoded only once. */
void uwf_frames_json_put(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			 struct uwf_bytes *out);
