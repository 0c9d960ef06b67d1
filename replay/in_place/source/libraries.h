/** Finds the libraries that dlclose() could take from a stopped program. */
#pragma once

#include "capture/process.h"
#include "core/runtime/loader.h"

/**
 * @layout has its modules. A library counts if dlopen() loaded it, no other needs it, and it does
 * not hold the handler at @handler_addr. Only glibc's loader is understood.
 */
void uwf_libraries_find_unloadable(const struct uwf_layout *layout,
				   const struct uwf_process *process, uint64_t handler_addr,
				   struct uwf_loader *loader_out);
