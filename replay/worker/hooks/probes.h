/**
 * Targets ask the kernel whether an address is readable, as by writing from it to a pipe. The
 * kernel knows nothing of what is only mapped on a fault, or was not captured, so these hooks map
 * the one and make the run `incomplete` for the other.
 */
#pragma once

#include "replay/worker/hooks/imports.h"

extern const struct uwf_hook uwf_probe_hooks[];
