/**
 * Targets ask the kernel about an address, as by writing from it to a pipe. This process maps only
 * the captured pages, and some of them only on a fault. So these hooks answer from the case where a
 * call needs no bytes. For the others they map the page, or make the run `incomplete`.
 */
#pragma once

#include "replay/worker/hooks/imports.h"

extern const struct uwf_hook uwf_probe_hooks[];

/** For a path that goes to the kernel. Returns false if that would give EFAULT. */
bool uwf_probes_touch_path(const char *path);
