/** Turns the reports of a target that was built with ASan or UBSan into crashes. */
#pragma once

#include "replay/worker/hooks/imports.h"

/** Whether the process has ASan's runtime, which makes frames too large for any stack budget. */
bool uwf_sanitizers_have_asan(void);

/** Sets the watcher of @import if it is where a report starts, and says whether it is. */
bool uwf_sanitizers_watch(struct uwf_import *import);

/** Forgets the frames that an abandoned run left between these addresses. */
void uwf_sanitizers_clean_stack(uint64_t start_addr, uint64_t end_addr);
