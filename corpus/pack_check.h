/** Checks all of a pack, where reading one checks only the parts that it needs. */
#pragma once

#include "corpus/pack.h"

/** Reads the file into @file, and checks that its name is the hash of all of it. */
UWF_CHECKED struct uwf_error *uwf_pack_read_file(const char *path, struct uwf_bytes *file);

struct uwf_checked_pack {
	struct uwf_bytes file;
	size_t snapshot_count;
	/** The modules that its snapshots need, each once. */
	struct uwf_id *module_ids;
	size_t module_count;
};

/** Checks the name, the index, each block, each id and the origins. Always release @checked. */
UWF_CHECKED struct uwf_error *uwf_checked_pack_init(struct uwf_checked_pack *checked,
						    const char *path);
void uwf_checked_pack_deinit(struct uwf_checked_pack *checked);
