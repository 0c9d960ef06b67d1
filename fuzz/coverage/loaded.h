/** Where a fuzzer has loaded its target. */
#pragma once

#include "replay/runner.h"

/**
 * The code of the plug-in and of the library under test in process @pid, in at most
 * UWF_COVERED_RANGES_MAX mappings. It leaves out a bundled target's own glue, and may be empty.
 */
struct uwf_layout *uwf_loaded_target_layout(pid_t pid, const struct uwf_runner *runner);
