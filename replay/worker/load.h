/** Loads the target into a worker. */
#pragma once

#include "replay/protocol.h"

/** Checks it too, and describes it in @control. Ends the worker on failure. */
struct uwf_target uwf_target_load(struct uwf_control *control, const char *path);
