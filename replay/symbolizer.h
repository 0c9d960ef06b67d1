/** Names the places in a target's own code at which it failed. */
#pragma once

#include "core/result.h"

/** Each of the first three members may be NULL. Leave the last one zero. */
struct uwf_symbolizer {
	/** A shared object whose frames are ours, and no part of the target. */
	const char *glue_path;
	/** If set, the target's files are this layout's modules, and not this machine's. */
	const struct uwf_layout *layout;
	/** Where an emulated worker finds its files. */
	const char *prefix;
	/** The target's files that have been read. */
	struct uwf_id_set files;
};

void uwf_symbolizer_deinit(struct uwf_symbolizer *symbolizer);

/** Gives each site its module's name in place of its path, its symbol, and an excerpt of code. */
void uwf_symbolizer_name_sites(struct uwf_symbolizer *symbolizer, struct uwf_result *result);

/** The build-id of a file of the target, in hex. Empty if it has none. The caller frees it. */
char *uwf_symbolizer_build_id(struct uwf_symbolizer *symbolizer, const char *path);
