/** The `unsafe` oracle: calls that are not async-signal-safe, and a changed errno. */
#pragma once

#include "replay/worker/imports.h"

/** Sets the watcher of @import if it is such a function of libc, and says whether it is. */
bool uwf_unsafe_watch(struct uwf_import *import);

/** Just before the handler starts, and just after it returns. */
void uwf_unsafe_begin(void);
void uwf_unsafe_end(void);

/** For a run that is otherwise `ok`. */
void uwf_unsafe_judge(void);
