#include "corpus/pack.h"

#include "base/file.h"
#include "corpus/container.h"
#include "corpus/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

static struct uwf_error *read_part(const struct uwf_pack *pack, struct uwf_range range,
				   struct uwf_bytes *part)
{
	if (range.size > UWF_PACK_PART_MAX_SIZE)
		return uwf_error_create("a part of it is over the limit of %d MiB",
					UWF_PACK_PART_MAX_SIZE >> 20);
	UWF_AUTO(uwf_fd_close) int fd = open(pack->path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 &&
	    uwf_fd_read_at(fd, uwf_bytes_extend(part, range.size), range.size, range.start))
		return NULL;
	return errno == ENODATA ? uwf_error_create("the file is cut off")
				: uwf_error_from_errno("cannot read it");
}

/** Looks at none of the entries. */
static struct uwf_error *parse_index(struct uwf_pack *pack, struct uwf_reader file)
{
	uint64_t off = UWF_HEADER_SIZE + file.size, position = 0;
	struct uwf_record index, origin;
	if (!uwf_record_next(&file, &index) || !uwf_record_next(&index.body, &origin))
		return uwf_error_create("its index is malformed");
	uwf_origins_decode_one(&pack->first_origin, &origin.body);

	pack->block_count = uwf_reader_count(&index.body, 8);
	pack->blocks = uwf_alloc(pack->block_count, sizeof(*pack->blocks));

	UWF_EACH(block, pack->blocks, pack->block_count) {
		block->range = (struct uwf_range){off, uwf_reader_u32(&index.body)};
		block->first_position = (uint32_t)position;
		block->snapshot_count = uwf_reader_u32(&index.body);
		off += block->range.size;
		position += block->snapshot_count;
	}
	pack->entry_count = uwf_reader_count(&index.body, UWF_PACK_ENTRY_SIZE);
	pack->entries = index.body.data;
	if (pack->entry_count > UWF_PACK_MAX_SNAPSHOTS)
		return uwf_error_create("it is over the limit of %d snapshots",
					UWF_PACK_MAX_SNAPSHOTS);
	bool sound = !index.body.failed && !origin.body.failed && pack->block_count &&
		     !pack->blocks[0].snapshot_count && position == pack->entry_count;
	return sound ? NULL : uwf_error_create("its index is malformed");
}

static struct uwf_error *read_index(struct uwf_pack *pack)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes start = {0};
	UWF_TRY(read_part(pack, (struct uwf_range){0, UWF_HEADER_SIZE}, &start));
	struct uwf_reader reader = uwf_reader_over(start.data, start.size);
	struct uwf_header header = {0};
	UWF_TRY(uwf_header_parse(&uwf_pack_kind, &reader, &header));
	UWF_TRY(read_part(pack, (struct uwf_range){UWF_HEADER_SIZE, header.checked_size},
			  &pack->index));
	struct uwf_reader index = uwf_reader_over(pack->index.data, pack->index.size);
	UWF_TRY(uwf_header_check(&header, index));
	UWF_TRY(parse_index(pack, index));
	for (size_t i = 0; i < pack->entry_count; i++)
		if (uwf_pack_entry_position(pack, i) >= pack->entry_count)
			return uwf_error_create("its index is malformed");
	return NULL;
}

static bool index_lacks(struct uwf_reader file, const struct uwf_id *lowest,
			const struct uwf_id *highest)
{
	UWF_AUTO(uwf_pack_deinit) struct uwf_pack pack = {0};
	struct uwf_header header = {0};
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_header_parse(&uwf_pack_kind, &file, &header);
	if (err || header.checked_size > UWF_PACK_PART_MAX_SIZE)
		return false;
	err = parse_index(&pack, uwf_reader_split(&file, header.checked_size));
	if (err)
		return false;
	size_t entry = uwf_pack_search(&pack, lowest);
	return entry == pack.entry_count ||
	       uwf_id_compare(uwf_pack_entry_id(&pack, entry), highest) > 0;
}

bool uwf_pack_seems_to_lack(const char *path, const struct uwf_id *lowest,
			    const struct uwf_id *highest)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return false;
	size_t size = (size_t)status.st_size;
	void *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (file == MAP_FAILED)
		return false;
	bool lacks = index_lacks(uwf_reader_over(file, size), lowest, highest);
	munmap(file, size);
	return lacks;
}

struct uwf_error *uwf_pack_init(struct uwf_pack *pack, const char *path)
{
	*pack = (struct uwf_pack){.path = uwf_alloc_string(path)};
	struct uwf_error *err = read_index(pack);
	if (err)
		uwf_pack_deinit(pack);
	return uwf_file_kind_blame(&uwf_pack_kind, path, err);
}

void uwf_pack_deinit(struct uwf_pack *pack)
{
	uwf_pack_forget_origins(pack);
	uwf_origins_deinit(&pack->first_origin);
	uwf_bytes_deinit(&pack->index);
	free(pack->blocks);
	free(pack->path);
	*pack = (struct uwf_pack){0};
}

const struct uwf_id *uwf_pack_entry_id(const struct uwf_pack *pack, size_t entry)
{
	return (const struct uwf_id *)(pack->entries + entry * UWF_PACK_ENTRY_SIZE);
}

uint32_t uwf_pack_entry_position(const struct uwf_pack *pack, size_t entry)
{
	return (uint32_t)uwf_le_load(pack->entries + entry * UWF_PACK_ENTRY_SIZE + UWF_ID_SIZE, 4);
}

size_t uwf_pack_search(const struct uwf_pack *pack, const struct uwf_id *id)
{
	return UWF_LOWER_BOUND(i, pack->entry_count,
			       uwf_id_compare(uwf_pack_entry_id(pack, i), id) < 0);
}

static struct uwf_error *visit_block(const struct uwf_pack *pack, size_t block,
				     struct uwf_error *(*visit)(void *, struct uwf_record *),
				     void *context)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes frame = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
	UWF_TRY(read_part(pack, pack->blocks[block].range, &frame));
	UWF_TRY(uwf_decompress(uwf_reader_over(frame.data, frame.size), UWF_PACK_PART_MAX_SIZE,
			       &content));
	return uwf_record_each(uwf_reader_over(content.data, content.size), visit, context);
}

static struct uwf_error *decode_sighting(void *context, struct uwf_record *record)
{
	struct uwf_pack *pack = context;
	if (record->tag != UWF_TAG_SIGHTING)
		return uwf_record_skip(record);
	uint32_t position = uwf_reader_u32(&record->body);
	struct uwf_record origin;
	if (position >= pack->entry_count || !uwf_record_next(&record->body, &origin))
		return uwf_error_create("its origins are malformed");
	uwf_origins_decode_one(&pack->origins[position], &origin.body);
	record->body.failed = origin.body.failed;
	return NULL;
}

struct uwf_error *uwf_pack_origins(struct uwf_pack *pack, uint32_t position,
				   struct uwf_origins *origins)
{
	if (!pack->origins) {
		pack->origins = uwf_alloc(pack->entry_count, sizeof(*pack->origins));
		UWF_TRY(uwf_file_kind_blame(&uwf_pack_kind, pack->path,
					    visit_block(pack, 0, decode_sighting, pack)));
	}
	for (size_t i = 0; i < pack->origins[position].count; i++)
		uwf_origins_add(origins, &pack->origins[position].items[i]);
	return NULL;
}

void uwf_pack_forget_origins(struct uwf_pack *pack)
{
	for (size_t i = 0; pack->origins && i < pack->entry_count; i++)
		uwf_origins_deinit(&pack->origins[i]);
	free(UWF_TAKE(pack->origins));
}

void uwf_snapshots_deinit(struct uwf_snapshots *snapshots)
{
	for (size_t i = 0; i < snapshots->count; i++)
		uwf_snapshot_unref(snapshots->items[i]);
	free(snapshots->items);
	*snapshots = (struct uwf_snapshots){0};
}

struct decoding {
	struct uwf_id_set layouts;
	struct uwf_snapshots *snapshots;
	size_t listed_count;
};

static struct uwf_error *decode_record(void *context, struct uwf_record *record)
{
	struct decoding *decoding = context;
	if (record->tag == UWF_TAG_LAYOUT)
		return uwf_stored_layout(record->body, &decoding->layouts);
	if (record->tag != UWF_TAG_SNAPSHOT)
		return uwf_record_skip(record);
	if (decoding->snapshots->count == decoding->listed_count)
		return uwf_error_create("a block does not match the index");
	return uwf_stored_snapshot(
		record->body, &decoding->layouts,
		UWF_APPEND(decoding->snapshots->items, decoding->snapshots->count));
}

struct uwf_error *uwf_pack_read_block(const struct uwf_pack *pack, size_t block,
				      struct uwf_snapshots *snapshots)
{
	struct decoding decoding = {.snapshots = snapshots,
				    .listed_count = pack->blocks[block].snapshot_count};
	struct uwf_error *err = visit_block(pack, block, decode_record, &decoding);
	uwf_layout_set_deinit(&decoding.layouts);
	if (!err && snapshots->count != decoding.listed_count)
		err = uwf_error_create("a block does not match the index");
	if (err)
		uwf_snapshots_deinit(snapshots);
	return uwf_file_kind_blame(&uwf_pack_kind, pack->path, err);
}

struct uwf_error *uwf_pack_read_entry(const struct uwf_pack *pack, size_t entry,
				      struct uwf_snapshot **snapshot_out)
{
	uint32_t position = uwf_pack_entry_position(pack, entry);
	size_t block = 1;
	while (position - pack->blocks[block].first_position >= pack->blocks[block].snapshot_count)
		block++;
	UWF_AUTO(uwf_snapshots_deinit) struct uwf_snapshots snapshots = {0};
	UWF_TRY(uwf_pack_read_block(pack, block, &snapshots));
	size_t index = position - pack->blocks[block].first_position;
	struct uwf_snapshot *snapshot = index < snapshots.count ? snapshots.items[index] : NULL;
	if (!snapshot || uwf_id_compare(&snapshot->id, uwf_pack_entry_id(pack, entry)))
		return uwf_file_kind_blame(&uwf_pack_kind, pack->path,
					   uwf_error_create("a snapshot does not match its id"));
	*snapshot_out = uwf_snapshot_ref(snapshot);
	return NULL;
}
