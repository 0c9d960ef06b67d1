/** Adds to a worker's verdict what only the supervisor can find out. */
#pragma once

#include "core/result.h"

/**
 * Says at which instruction a `wrong` walk went astray, and whose fault that likely is. @opinion is
 * another unwinder's result, or NULL for a target that reads no CFI. If the case lacks what that
 * unwinder needs, the result becomes `incomplete`, so that minimizing keeps the evidence.
 */
void uwf_blame_wrong(const struct uwf_snapshot *snapshot, const struct uwf_result *opinion,
		     struct uwf_result *result);

/** Takes a sanitizer's report from what a worker has printed. */
void uwf_blame_take_report(const char *output, struct uwf_result *result);
