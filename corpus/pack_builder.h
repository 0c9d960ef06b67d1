/** Builds a pack in memory. `{0}` is an empty builder. */
#pragma once

#include "core/origin.h"
#include "core/snapshot.h"
#include "corpus/compressor.h"

struct uwf_pack_builder {
	/** The ids so far, each with its position. */
	struct uwf_id_set positions;
	struct uwf_bytes entries;
	uint32_t snapshot_count, origin_count;
	struct uwf_bytes first_origin, sightings;

	/** The finished blocks: their frames, and their rows of the index. */
	struct uwf_bytes frames, block_rows;
	uint32_t block_count;

	/** The block before the open one. */
	struct uwf_compressor compressor;
	uint32_t closed_snapshot_count;

	/** The open block. */
	struct uwf_bytes block;
	struct uwf_id_set block_layouts;
	uint32_t block_snapshot_count;
};

void uwf_pack_builder_deinit(struct uwf_pack_builder *builder);

/** Seals @snapshot and adds it. One that is there already only gains an origin. */
void uwf_pack_builder_add(struct uwf_pack_builder *builder, struct uwf_snapshot *snapshot,
			  const struct uwf_origin *origin);

/** Whether the pack is as large as one should be. */
bool uwf_pack_builder_is_full(const struct uwf_pack_builder *builder);

/** Appends the pack's file to @out, and empties the builder. */
void uwf_pack_builder_finish(struct uwf_pack_builder *builder, struct uwf_bytes *out);
