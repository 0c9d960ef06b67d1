/** Reads a pack: snapshots in separately compressed blocks, behind a sorted table of ids. */
#pragma once

#include "core/origin.h"
#include "core/snapshot.h"

enum {
	UWF_PACK_MAX_SNAPSHOTS = 1 << 16,
	/** Of the index, and of a block before and after decompression. */
	UWF_PACK_PART_MAX_SIZE = 256 << 20,
	/** An id, and its snapshot's position in the pack. */
	UWF_PACK_ENTRY_SIZE = UWF_ID_SIZE + 4,
};

struct uwf_pack_block {
	/** Where its zstd frame is in the file. */
	struct uwf_range range;
	uint32_t first_position, snapshot_count;
};

struct uwf_pack {
	char *path;
	/** The first snapshot's first origin, which sorts packs into the order of capture. */
	struct uwf_origins first_origin;
	/** Block 0 holds the origins. */
	struct uwf_pack_block *blocks;
	size_t block_count;
	/** Sorted by id, within `index`. */
	const uint8_t *entries;
	size_t entry_count;
	struct uwf_bytes index;
	/** By position. NULL until they are asked for. */
	struct uwf_origins *origins;
	/** Set by corpus/corpus.h when a part of it could not be read. */
	bool damaged;
};

/** Reads and checks only the index. */
UWF_CHECKED struct uwf_error *uwf_pack_init(struct uwf_pack *pack, const char *path);
void uwf_pack_deinit(struct uwf_pack *pack);

/** A quick test, without checksums, that it lists no id from @lowest to @highest. */
bool uwf_pack_seems_to_lack(const char *path, const struct uwf_id *lowest,
			    const struct uwf_id *highest);

const struct uwf_id *uwf_pack_entry_id(const struct uwf_pack *pack, size_t entry);
uint32_t uwf_pack_entry_position(const struct uwf_pack *pack, size_t entry);

/** The first entry whose id is not below @id, or `entry_count`. */
size_t uwf_pack_search(const struct uwf_pack *pack, const struct uwf_id *id);

/** Appends the origins of the snapshot at @position. */
UWF_CHECKED struct uwf_error *uwf_pack_origins(struct uwf_pack *pack, uint32_t position,
					       struct uwf_origins *origins);

void uwf_pack_forget_origins(struct uwf_pack *pack);

struct uwf_snapshots {
	struct uwf_snapshot **items;
	size_t count;
};

void uwf_snapshots_deinit(struct uwf_snapshots *snapshots);

/** Fills an empty list with the snapshots of @block, from 1 up. Their modules are not loaded. */
UWF_CHECKED struct uwf_error *uwf_pack_read_block(const struct uwf_pack *pack, size_t block,
						  struct uwf_snapshots *snapshots);

UWF_CHECKED struct uwf_error *uwf_pack_read_entry(const struct uwf_pack *pack, size_t entry,
						  struct uwf_snapshot **snapshot_out);
