// Writes files that are well formed, with right checksums, and that no capture would make.
//   case_forger path CASE TEXT OUT   every name and path in the case becomes TEXT
//   case_forger KIND OUT             over the limit of: records, modules, content, module-size,
//   pack
#include "base/file.h"
#include "corpus/case_file.h"
#include "corpus/container.h"
#include "corpus/digest.h"
#include "corpus/pack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(struct uwf_error *err)
{
	if (!err)
		return;
	fprintf(stderr, "%s\n", err->message);
	exit(1);
}

static void replace(char **field, const char *text)
{
	free(*field);
	*field = uwf_alloc_string(text);
}

static void forge_paths(const char *input, const char *text, const char *output)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	require(uwf_case_load(input, &kase));
	struct uwf_layout *layout = kase->snapshot->layout;
	for (size_t i = 0; i < layout->placement_count; i++) {
		replace(&layout->placements[i].path, text);
		replace(&layout->placements[i].build_id, text);
	}
	for (size_t i = 0; i < layout->mapping_count; i++)
		if (layout->mappings[i].placement != UWF_NO_PLACEMENT)
			replace(&layout->mappings[i].name, text);
	for (size_t i = 0; i < kase->origins.count; i++) {
		replace(&kase->origins.items[i].name, text);
		replace(&kase->origins.items[i].source, text);
	}
	if (kase->finding) {
		replace(&kase->finding->build_id, text);
		replace(&kase->finding->result.signature, text);
		for (size_t i = 0; i < kase->finding->result.site_count; i++)
			replace(&kase->finding->result.sites[i].module, text);
	}
	uwf_layout_seal(layout);
	uwf_snapshot_seal(kase->snapshot);
	require(uwf_case_save(kase, output));
}

static void put_module(struct uwf_bytes *out, uint64_t size)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_MODULE);
	uwf_record_put(out, UWF_TAG_MODULE_SIZE, &size, sizeof(size));
	uwf_record_end(out, body_off);
}

// A real frame of 3 GiB of zeros, in blocks that each repeat one byte.
static void put_bomb(struct uwf_bytes *frame)
{
	enum { BLOCK_SIZE = 128 << 10, BLOCK_COUNT = 3 << 13, REPEATS = 2 };
	uwf_bytes_put(frame, "\x28\xb5\x2f\xfd\xc0\x50", 6);
	uwf_bytes_put_u64(frame, (uint64_t)BLOCK_SIZE * BLOCK_COUNT);
	for (uint32_t left = BLOCK_COUNT; left--;)
		uwf_bytes_put_u32(frame, BLOCK_SIZE << 3 | REPEATS | !left);
}

static void put_long_index(struct uwf_bytes *frame)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes index = {0};
	const uint32_t count = UWF_PACK_MAX_SNAPSHOTS + 1, fields[] = {2, 0, 0, 0, count, count};
	uwf_origin_encode(&(struct uwf_origin){.source = "rr", .name = ""}, &index);
	uwf_bytes_put(&index, fields, sizeof(fields));
	size_t size = (size_t)count * UWF_PACK_ENTRY_SIZE;
	memset(uwf_bytes_extend(&index, size), 0, size);
	uwf_skippable_put(&index, frame);
}

static void forge_excess(const char *kind, const char *output)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes frame = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	for (size_t i = 0; strcmp(kind, "records") == 0 && i <= UWF_RECORDS_MAX; i++)
		uwf_record_put(&content, UWF_TAG_ORIGIN, NULL, 0);
	for (uint64_t i = 1; strcmp(kind, "modules") == 0 && i < 100000; i++)
		put_module(&content, i);
	if (strcmp(kind, "module-size") == 0)
		put_module(&content, UWF_MODULE_MAX_SIZE + 1);
	bool is_pack = strcmp(kind, "pack") == 0;
	if (content.size)
		uwf_compress(&content, &frame);
	else
		(is_pack ? put_long_index : put_bomb)(&frame);
	uwf_header_put(is_pack ? &uwf_pack_kind : &uwf_case_kind, &frame, &file);
	require(uwf_file_write(output, file.data, file.size));
}

int main(int argc, char **argv)
{
	if (argc == 5)
		forge_paths(argv[2], argv[3], argv[4]);
	else if (argc == 3)
		forge_excess(argv[1], argv[2]);
	return argc != 3 && argc != 5;
}
