/** A case as plain memory, for programs that know nothing of modules or edits. */
#pragma once

#include "core/snapshot.h"

/** Adds to @memory, which is empty, every byte that a read of @view would give. */
void uwf_flatten(const struct uwf_snapshot *view, struct uwf_memory *memory);
