/** Names for addresses, from a module's own symbol tables. Separate debug files are never read. */
#pragma once

#include "core/result.h"

#include <elfutils/libdwfl.h>

/** Fills in the module's `symbols` and `plts`, once. */
void uwf_module_index(struct uwf_module *module);

/** The function that holds @addr, one of the ELF file's own addresses, or NULL. */
const struct uwf_symbol *uwf_module_find_symbol(struct uwf_module *module, uint64_t addr);

struct uwf_location uwf_locate(const struct uwf_layout *layout, uint64_t addr);

/** As uwf_locate(), minding that a return address may lie just past the end of its function. */
struct uwf_location uwf_locate_frame(const struct uwf_layout *layout,
				     const struct uwf_frame *frames, size_t index);

/** As those two, but JIT code gets a `symbol` too, with no `placement`. */
struct uwf_location uwf_locate_code(const struct uwf_snapshot *snapshot, uint64_t addr);
struct uwf_location uwf_locate_code_frame(const struct uwf_snapshot *snapshot,
					  const struct uwf_frame *frames, size_t index);

/**
 * The symbol of the code at @addr, which belongs to the function that starts at or above @start.
 * Hand-written functions often have no size, so the last symbol since @start will do.
 */
const struct uwf_symbol *uwf_locate_function(const struct uwf_layout *layout, uint64_t start,
					     uint64_t addr);

/** For libdw's callbacks, so that it reads none either. */
int uwf_find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			  const char *file, const char *link, GElf_Word crc, char **path_out);
