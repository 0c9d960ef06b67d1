/** A snapshot from a crash log has no modules, though its process had. */
#pragma once

#include "core/snapshot.h"

/**
 * Call it when a target asks which module holds @addr. If one may have, in a snapshot with none,
 * "no module" would be a made-up answer, so this notes a gap.
 */
void uwf_view_note_module_gap(const struct uwf_snapshot *view, uint64_t addr);
