/** A forked process that does for a harness what a campaign does for its fuzzer. */
#pragma once

#include "fuzz/harness/runtime/files.h"
#include "fuzz/shared_state.h"

/**
 * Also gives this process a worker's descriptors. The monitor interrupts hangs and confirms
 * failures, and ends when this process does. It prints a confirmed failure, and leaves it as the
 * one result in the control block that is returned here.
 */
struct uwf_control *uwf_monitor_start(const struct uwf_harness_files *files,
				      struct uwf_shared_state **shared_out);
