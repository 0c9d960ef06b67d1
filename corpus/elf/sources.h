/**
 * Function, file and line, from a module's own debug information, a debug package or the servers in
 * $DEBUGINFOD_URLS. That varies between machines, so no signature or id may rest on it.
 */
#pragma once

#include "base/id.h"

/** Keeps each module's debug information open. `{0}` has none. */
struct uwf_sources {
	struct uwf_id_set modules;
};

void uwf_sources_deinit(struct uwf_sources *sources);

/** Each string is NULL if it is not known, and lasts as long as the struct uwf_sources. */
struct uwf_source_place {
	const char *symbol, *file;
	int line;
};

/**
 * @offset is an ELF address. The file at @path is read only if it has @build_id, which is in hex,
 * or is NULL for a file that has none.
 */
struct uwf_source_place uwf_sources_find(struct uwf_sources *sources, const char *path,
					 const char *build_id, uint64_t offset);
