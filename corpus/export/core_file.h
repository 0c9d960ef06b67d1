/** Writes a case, with its edits applied, as a core file. */
#pragma once

#include "core/case.h"
#include "corpus/export/module_files.h"

/**
 * Of each segment, which also tells these cores from others. Captured memory starts in mid-page,
 * and libdw rounds each address down to the least alignment above 1, or else to a page.
 */
enum { UWF_CORE_FILE_ALIGNMENT = 2 };

Elf64_Ehdr uwf_core_file_header(const struct uwf_arch *arch, size_t segment_count);

/** Replaces @out with the file. Memory that was not captured is left out. */
UWF_CHECKED struct uwf_error *uwf_core_file_encode(const struct uwf_case *kase,
						   const struct uwf_module_files *files,
						   struct uwf_bytes *out);
