/** Prints which causes a new build has fixed, kept or brought. */
#pragma once

#include "report/builds.h"

/** For a finished @comparison. Fails if nothing fails now, but a cause could not be tested. */
UWF_CHECKED struct uwf_error *
uwf_build_comparison_print(const struct uwf_build_comparison *comparison, bool json);
