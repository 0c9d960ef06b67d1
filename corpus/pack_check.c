#include "corpus/pack_check.h"

#include "corpus/container.h"
#include "corpus/digest.h"
#include "corpus/store.h"

#include <stdlib.h>

static struct uwf_error *blame(const char *path, const char *cause)
{
	return uwf_file_kind_blame(&uwf_pack_kind, path, uwf_error_create("%s", cause));
}

struct uwf_error *uwf_pack_read_file(const char *path, struct uwf_bytes *file)
{
	UWF_TRY(uwf_file_read(path, UWF_FILE_MAX_SIZE, file));
	struct uwf_id id = uwf_digest(file->data, file->size), named;
	if (uwf_store_parse_name(path, &named) && uwf_id_compare(&named, &id) == 0)
		return NULL;
	return blame(path, "its content does not match its name");
}

static struct uwf_error *check_table(const struct uwf_pack *pack, size_t file_size)
{
	for (size_t i = 1; i < pack->entry_count; i++)
		if (uwf_id_compare(uwf_pack_entry_id(pack, i - 1), uwf_pack_entry_id(pack, i)) >= 0)
			return blame(pack->path, "its ids are out of order");
	uint64_t end_off = uwf_range_end(pack->blocks[pack->block_count - 1].range);
	if (end_off != file_size)
		return blame(pack->path, end_off > file_size
						 ? "the file is cut off"
						 : "there are bytes after its last block");
	return NULL;
}

static struct uwf_error *check_snapshot(struct uwf_pack *pack, uint32_t position,
					const struct uwf_snapshot *snapshot)
{
	size_t entry = uwf_pack_search(pack, &snapshot->id);
	if (entry == pack->entry_count || uwf_pack_entry_position(pack, entry) != position ||
	    uwf_id_compare(uwf_pack_entry_id(pack, entry), &snapshot->id))
		return blame(pack->path, "a snapshot does not match its id");
	UWF_AUTO(uwf_origins_deinit) struct uwf_origins origins = {0};
	UWF_TRY(uwf_pack_origins(pack, position, &origins));
	return origins.count ? NULL : blame(pack->path, "a snapshot has no origin");
}

/** @seen holds the ids of the layouts and the modules so far. */
static void note_modules(struct uwf_checked_pack *checked, const struct uwf_layout *layout,
			 struct uwf_id_set *seen)
{
	if (!uwf_id_set_note(seen, &layout->id))
		return;
	UWF_EACH(placement, layout->placements, layout->placement_count)
		if (uwf_id_set_note(seen, &placement->module_id))
			*UWF_APPEND(checked->module_ids, checked->module_count) =
				placement->module_id;
}

static struct uwf_error *check_blocks(struct uwf_checked_pack *checked, struct uwf_pack *pack,
				      struct uwf_id_set *seen)
{
	for (size_t block = 1; block < pack->block_count; block++) {
		UWF_AUTO(uwf_snapshots_deinit) struct uwf_snapshots snapshots = {0};
		UWF_TRY(uwf_pack_read_block(pack, block, &snapshots));
		for (uint32_t i = 0; i < snapshots.count; i++) {
			UWF_TRY(check_snapshot(pack, pack->blocks[block].first_position + i,
					       snapshots.items[i]));
			note_modules(checked, snapshots.items[i]->layout, seen);
		}
	}
	return NULL;
}

struct uwf_error *uwf_checked_pack_init(struct uwf_checked_pack *checked, const char *path)
{
	*checked = (struct uwf_checked_pack){0};
	UWF_AUTO(uwf_pack_deinit) struct uwf_pack pack = {0};
	UWF_TRY(uwf_pack_init(&pack, path));
	checked->snapshot_count = pack.entry_count;
	// Check the name last. Any damage changes the hash, and other errors say more.
	struct uwf_error *name_err = uwf_pack_read_file(path, &checked->file);
	struct uwf_error *err = checked->file.size ? check_table(&pack, checked->file.size) : NULL;
	struct uwf_id_set seen = {0};
	if (!err)
		err = check_blocks(checked, &pack, &seen);
	uwf_id_set_clear(&seen, free);
	return uwf_error_first(err, name_err);
}

void uwf_checked_pack_deinit(struct uwf_checked_pack *checked)
{
	uwf_bytes_deinit(&checked->file);
	free(checked->module_ids);
}
