/** Stands in for malloc() and its kin, to end a run that asks for more than the memory limit. */
#pragma once

#include "replay/worker/hooks/imports.h"

extern const struct uwf_hook uwf_heap_hooks[];

/** Call before each run. */
void uwf_heap_hooks_reset(void);
