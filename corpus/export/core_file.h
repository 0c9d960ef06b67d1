/** Writes a case, with its edits applied, as a core file. */
#pragma once

#include "core/case.h"
#include "corpus/export/module_files.h"

/** Replaces @out with the file. Memory that was not captured is left out. */
UWF_CHECKED struct uwf_error *uwf_core_file_encode(const struct uwf_case *kase,
						   const struct uwf_module_files *files,
						   struct uwf_bytes *out);
