#include "corpus/pack_builder.h"

#include "corpus/container.h"
#include "corpus/digest.h"
#include "corpus/pack.h"

#include <stdlib.h>

enum { BLOCK_SIZE = 2 << 20, FULL_SIZE = 32 << 20, FULL_ORIGIN_COUNT = 8192 };

struct position {
	struct uwf_id id;
	uint32_t position;
};

void uwf_pack_builder_deinit(struct uwf_pack_builder *builder)
{
	uwf_compressor_deinit(&builder->compressor);
	uwf_id_set_clear(&builder->positions, free);
	uwf_id_set_clear(&builder->block_layouts, free);
	struct uwf_bytes *buffers[] = {&builder->entries,    &builder->first_origin,
				       &builder->sightings,  &builder->frames,
				       &builder->block_rows, &builder->block};
	for (size_t i = 0; i < UWF_COUNT(buffers); i++)
		uwf_bytes_deinit(buffers[i]);
	*builder = (struct uwf_pack_builder){0};
}

static void take_compressed_block(struct uwf_pack_builder *builder)
{
	const struct uwf_bytes *frame = uwf_compressor_finish(&builder->compressor);
	if (!frame)
		return;
	uwf_bytes_put(&builder->frames, frame->data, frame->size);
	uwf_bytes_put_u32(&builder->block_rows, (uint32_t)frame->size);
	uwf_bytes_put_u32(&builder->block_rows, builder->closed_snapshot_count);
	builder->block_count++;
}

static void close_block(struct uwf_pack_builder *builder)
{
	if (!builder->block_snapshot_count)
		return;
	take_compressed_block(builder);
	uwf_compressor_start(&builder->compressor, &builder->block);
	builder->closed_snapshot_count = builder->block_snapshot_count;
	builder->block_snapshot_count = 0;
	uwf_id_set_clear(&builder->block_layouts, free);
}

static uint32_t add_snapshot(struct uwf_pack_builder *builder, struct uwf_snapshot *snapshot)
{
	struct uwf_bytes *block = &builder->block;
	if (uwf_id_set_note(&builder->block_layouts, &snapshot->layout->id))
		uwf_layout_put(snapshot->layout, block);
	size_t record_off = block->size, body_off = uwf_record_begin(block, UWF_TAG_SNAPSHOT);
	uwf_snapshot_encode(snapshot, block);
	uwf_record_end(block, body_off);
	snapshot->id = uwf_digest(block->data + body_off, block->size - body_off);

	const struct position *known = uwf_id_set_find(&builder->positions, &snapshot->id);
	if (known) {
		block->size = record_off;
		return known->position;
	}
	struct position added = {snapshot->id, builder->snapshot_count++};
	uwf_id_set_add(&builder->positions, uwf_alloc_copy(&added, sizeof(added)));
	uwf_bytes_put(&builder->entries, &added.id, UWF_ID_SIZE);
	uwf_bytes_put_u32(&builder->entries, added.position);
	builder->block_snapshot_count++;
	if (block->size >= BLOCK_SIZE)
		close_block(builder);
	return added.position;
}

void uwf_pack_builder_add(struct uwf_pack_builder *builder, struct uwf_snapshot *snapshot,
			  const struct uwf_origin *origin)
{
	if (!builder->origin_count++)
		uwf_origin_encode(origin, &builder->first_origin);
	size_t body_off = uwf_record_begin(&builder->sightings, UWF_TAG_SIGHTING);
	uwf_bytes_put_u32(&builder->sightings, add_snapshot(builder, snapshot));
	uwf_origin_encode(origin, &builder->sightings);
	uwf_record_end(&builder->sightings, body_off);
}

bool uwf_pack_builder_is_full(const struct uwf_pack_builder *builder)
{
	return builder->origin_count >= FULL_ORIGIN_COUNT || builder->frames.size >= FULL_SIZE;
}

void uwf_pack_builder_finish(struct uwf_pack_builder *builder, struct uwf_bytes *out)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes origins = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes index = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes index_frame = {0};
	close_block(builder);
	uwf_compress(&builder->sightings, &origins);
	take_compressed_block(builder);
	uwf_array_sort(builder->entries.data, builder->snapshot_count, UWF_PACK_ENTRY_SIZE,
		       uwf_id_compare);

	uwf_bytes_put(&index, builder->first_origin.data, builder->first_origin.size);
	uwf_bytes_put_u32(&index, 1 + builder->block_count);
	uwf_bytes_put_u32(&index, (uint32_t)origins.size);
	uwf_bytes_put_u32(&index, 0);
	uwf_bytes_put(&index, builder->block_rows.data, builder->block_rows.size);
	uwf_bytes_put_u32(&index, builder->snapshot_count);
	uwf_bytes_put(&index, builder->entries.data, builder->entries.size);
	uwf_skippable_put(&index, &index_frame);

	uwf_header_put(&uwf_pack_kind, &index_frame, out);
	uwf_bytes_put(out, origins.data, origins.size);
	uwf_bytes_put(out, builder->frames.data, builder->frames.size);
	uwf_pack_builder_deinit(builder);
}
