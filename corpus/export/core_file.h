/** Writes a case, with its edits applied, as a core file. */
#pragma once

#include "core/case.h"
#include "corpus/export/module_files.h"

/** Memory that was not captured is left out, so a debugger says that it cannot read it. */
UWF_CHECKED struct uwf_error *uwf_core_file_write(const struct uwf_case *kase,
						  const struct uwf_module_files *files,
						  const char *path);
