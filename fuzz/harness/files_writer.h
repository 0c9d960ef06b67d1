/** Writes the folder that a harness reads at run time: see fuzz/harness/runtime/files.h. */
#pragma once

#include "fuzz/bases.h"
#include "replay/targets.h"

/** @folder is new and empty. The edits of @bases are left out. */
UWF_CHECKED struct uwf_error *uwf_harness_files_write(const char *folder,
						      const struct uwf_target_spec *target,
						      const struct uwf_bases *bases, bool corrupt);
