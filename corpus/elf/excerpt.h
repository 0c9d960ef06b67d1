/** Cuts excerpts of code out of a module's file. */
#pragma once

#include "core/excerpt.h"
#include "core/module.h"

/**
 * The code around @addr, in the function that starts at @function_addr. Both are the ELF file's own
 * addresses. NULL if the module has no code there. The caller frees it.
 */
struct uwf_excerpt *uwf_module_excerpt(const struct uwf_module *module, uint64_t addr,
				       uint64_t function_addr);
