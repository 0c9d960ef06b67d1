/** Applies a view's edits of memory and mappings to this process, and undoes them. */
#pragma once

#include "core/snapshot.h"

/** A native target looks at the recorded addresses, and any target at the modules' images. */
void uwf_patch_apply(const struct uwf_snapshot *view, bool native);
void uwf_patch_undo(const struct uwf_snapshot *view, bool native);
