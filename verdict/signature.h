/** A signature groups findings. Users keep them in files, so their spelling never changes. */
#pragma once

#include "core/result.h"

/**
 * Sets a failure's signature, TARGET:VERDICT[:SUBJECT][:FUNCTION,...], and clears that of any other
 * result. The sites must have their names: see replay/symbolizer.h.
 */
void uwf_result_sign(struct uwf_result *result, const char *target_name);
