/** Works out a minidump's mappings, and finds the files of its modules. */
#pragma once

#include "capture/finder.h"
#include "capture/minidump/dump.h"
#include "process/maps.h"

/**
 * Fills in @maps from the dump's list. Where it has none, they come from the modules' program
 * headers and the stacks, and are partial.
 */
void uwf_minidump_find_maps(const struct uwf_minidump *dump, struct uwf_finder *finder,
			    struct uwf_maps *maps);

/** The module that @entry, one of @maps, is a part of. NULL if the dump lists none. */
const struct uwf_minidump_module *uwf_minidump_module_of(const struct uwf_minidump *dump,
							 const struct uwf_maps *maps,
							 const struct uwf_maps_entry *entry);

/** Opens the file that @entry maps, or returns -1. */
int uwf_minidump_open_file(const struct uwf_minidump *dump, struct uwf_finder *finder,
			   const struct uwf_maps *maps, const struct uwf_maps_entry *entry);
