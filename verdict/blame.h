/** Adds the likely cause to a failure, from evidence that one run does not give. */
#pragma once

#include "core/result.h"

/** Such as uwf_locate(), which reads symbol tables. */
typedef struct uwf_location uwf_locator(const struct uwf_layout *layout, uint64_t addr);

/**
 * Says at which instruction a `wrong` walk went astray, and whose fault that likely is. @opinion is
 * another unwinder's result, or NULL for a target that reads no CFI. If the case lacks what that
 * unwinder needs, the result becomes `incomplete`, so that minimizing keeps the evidence.
 */
void uwf_blame_wrong(const struct uwf_snapshot *snapshot, uwf_locator *locate,
		     const struct uwf_result *opinion, struct uwf_result *result);

/** Takes a sanitizer's report from what a worker has printed. */
void uwf_blame_take_report(const char *output, struct uwf_result *result);
