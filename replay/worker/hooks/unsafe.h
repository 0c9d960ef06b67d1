/** Notes the first call that a handler makes of a function that is not async-signal-safe. */
#pragma once

#include "replay/worker/hooks/imports.h"

/** Sets the watcher of @import if it is such a function of libc, and says whether it is. */
bool uwf_unsafe_watch(struct uwf_import *import);
