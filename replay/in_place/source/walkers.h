/** Finds the functions at which a program's frames can be read: known ones, or that of --frames. */
#pragma once

#include "core/layout.h"
#include "core/walker.h"
#include "replay/targets.h"

/** Its `frames` must be NULL, or FUNC:ARRAY:COUNT[:STRIDE[:OFFSET]] for a handler in place. */
UWF_CHECKED struct uwf_error *uwf_walkers_check_option(const struct uwf_target_spec *spec);

/** @layout has its modules. @frames_option has been checked, and replaces the known walkers. */
struct uwf_walkers uwf_walkers_find(const struct uwf_layout *layout, const char *frames_option);

/** For a @frames_option that gave no frames in any run, or that @was_found in no module. */
UWF_CHECKED struct uwf_error *uwf_walkers_unused_error(const char *frames_option, bool was_found);
