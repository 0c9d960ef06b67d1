/** The notes of a core file: registers, signal, auxiliary vector and mapped files. */
#pragma once

#include "corpus/export/module_files.h"

void uwf_core_notes_put(const struct uwf_snapshot *view, const struct uwf_module_files *files,
			uint32_t pid, uint32_t tid, struct uwf_bytes *out);
