/** Notes a handler's first call that would deadlock, or else its first that is not safe. */
#pragma once

#include "replay/worker/hooks/imports.h"

/** Sets the watcher of @import if it is such a function of libc, and says whether it is. */
bool uwf_unsafe_watch(struct uwf_import *import);
