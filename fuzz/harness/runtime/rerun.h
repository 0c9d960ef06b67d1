/** Confirms a failure in fresh processes, which are more copies of the harness. */
#pragma once

#include "fuzz/harness/runtime/files.h"

/** The argument that makes a harness such a process. */
#define UWF_RERUN_ARGUMENT "--unwindfuzz-rerun"

/** What `replay` would make of libFuzzer's @input, with no signature. The caller releases it. */
struct uwf_result uwf_rerun_confirm(const struct uwf_harness_files *files, const uint8_t *input,
				    size_t input_size);

/** The work of such a process, whose target's libraries are loaded. */
void uwf_rerun_serve(const struct uwf_harness_files *files) __attribute__((noreturn));
