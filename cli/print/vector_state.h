/** What `doctor --vector-state` does. */
#pragma once

#include "cli/verb.h"

/** Checks for @seconds in all, or for the default time if that is 0. A loss counts as a finding. */
UWF_CHECKED struct uwf_error *uwf_vector_state_report(struct uwf_cli *cli, double seconds);
