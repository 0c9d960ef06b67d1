/**
 * The outermost frame that a handler reached at the instructions around a snapshot's, and that was
 * still on the stack there. It is a skippable record of the snapshot.
 */
#pragma once

#include "core/result.h"

enum { UWF_TAG_ROOT = 0x504 };

/** How the subject of a walk that misses it begins. */
#define UWF_ROOT_SUBJECT "root"

/** @root is a pc or an id, as the handler reports it. Seal the snapshot afterwards. */
void uwf_root_put(uint64_t root, struct uwf_snapshot *snapshot);
bool uwf_root_find(const struct uwf_snapshot *snapshot, uint64_t *root_out);

bool uwf_result_misses_root(const struct uwf_result *result);
