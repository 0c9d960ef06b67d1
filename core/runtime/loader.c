#include "core/runtime/loader.h"

void uwf_loader_put(const struct uwf_loader *loader, struct uwf_snapshot *snapshot)
{
	struct uwf_bytes *out = &snapshot->unknown_records;
	size_t body_off = uwf_record_begin(out, UWF_TAG_LOADER);
	uwf_bytes_put_u64(out, loader->count_addr);
	uwf_bytes_put_u32(out, (uint32_t)loader->library_count);
	uwf_bytes_put(out, loader->libraries, loader->library_count * sizeof(*loader->libraries));
	uwf_record_end(out, body_off);
}

void uwf_loader_find(const struct uwf_snapshot *snapshot, struct uwf_loader *loader_out)
{
	struct uwf_reader body = {0};
	uwf_snapshot_find_record(snapshot, UWF_TAG_LOADER, &body);
	loader_out->count_addr = uwf_reader_u64(&body);
	loader_out->library_count = uwf_min(uwf_reader_count(&body, sizeof(*loader_out->libraries)),
					    UWF_UNLOADABLE_MAX);
	UWF_EACH(library, loader_out->libraries, loader_out->library_count)
		uwf_reader_copy(&body, library, sizeof(*library));
}

const struct uwf_unloadable *uwf_loader_find_library(const struct uwf_loader *loader,
						     const struct uwf_placement *placement)
{
	return UWF_FIND(library, loader->libraries, placement ? loader->library_count : 0,
			library->start_addr == placement->range.start);
}
