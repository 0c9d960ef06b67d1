/** Names the mappings of a core that does not list its files, as those from qemu-user do not. */
#pragma once

#include "capture/core/dump.h"
#include "capture/finder.h"

/** Follows the dynamic loader's list of modules, starting from the program's own file. */
void uwf_core_name_from_link_map(struct uwf_core *core, struct uwf_finder *finder);
