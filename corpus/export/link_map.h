/** The dynamic loader's list of libraries, which a snapshot lacks and gdb needs. */
#pragma once

#include "corpus/export/module_files.h"

/**
 * Adds the list to @memory, where @view has nothing mapped, and the program's dynamic section that
 * points to it. Does nothing for a static program.
 */
void uwf_link_map_add(const struct uwf_snapshot *view, const struct uwf_module_files *files,
		      struct uwf_memory *memory);
