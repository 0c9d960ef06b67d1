/** Identifies a core's mapped files by their first pages, which the core holds. */
#pragma once

#include "capture/core/dump.h"
#include "capture/finder.h"

/** Opens the file that is mapped at @addr, or returns -1. */
int uwf_core_open_file(const struct uwf_core *core, struct uwf_finder *finder, uint64_t addr);

/** Replaces each UWF_CORE_UNKNOWN_ACCESS with what the file's program headers ask for. */
void uwf_core_infer_access(struct uwf_core *core, struct uwf_finder *finder);
