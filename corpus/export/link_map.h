/** The dynamic loader's list of libraries, which a snapshot lacks and gdb needs. */
#pragma once

#include "corpus/export/module_files.h"

/** Where it goes if it can: far from all that Linux maps, and from a bad pointer's small numbers.
 */
#define UWF_LINK_MAP_ADDR UINT64_C(0x2bad00000000)

/**
 * Adds the list to @memory, where @view has nothing mapped, and the program's dynamic section that
 * points to it. Does nothing for a static program.
 */
void uwf_link_map_add(const struct uwf_snapshot *view, const struct uwf_module_files *files,
		      struct uwf_memory *memory);
