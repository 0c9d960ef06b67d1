/** What `export --scrub` does before it writes. */
#pragma once

#include "cli/common/target_options.h"

/** Replaces *@kase with a scrubbed copy, and says what is left in it. */
UWF_CHECKED struct uwf_error *uwf_scrub_replace(const struct uwf_target_options *target,
						struct uwf_case **kase);
