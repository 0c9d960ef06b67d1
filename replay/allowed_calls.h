/** The value of --allow. */
#pragma once

#include "replay/targets.h"

/** Refuses a name that could never match, since a misspelt one would allow nothing in silence. */
UWF_CHECKED struct uwf_error *uwf_allowed_calls_check(const struct uwf_target_spec *spec);
