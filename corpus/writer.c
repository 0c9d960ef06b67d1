#include "corpus/writer.h"

#include "corpus/digest.h"
#include "corpus/store.h"

#include <stdlib.h>

void uwf_writer_deinit(struct uwf_writer *writer)
{
	uwf_pack_builder_deinit(&writer->pack);
	uwf_id_set_clear(&writer->saved_packs, free);
	uwf_id_set_clear(&writer->saved_modules, free);
}

static struct uwf_error *add_modules(struct uwf_writer *writer, const struct uwf_layout *layout)
{
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		const struct uwf_module *module = placement->module;
		if (!module || uwf_id_set_find(&writer->saved_modules, &module->id))
			continue;
		UWF_TRY(uwf_store_put_module(writer->corpus_path, module));
		uwf_id_set_note(&writer->saved_modules, &module->id);
	}
	return NULL;
}

struct uwf_error *uwf_writer_add(struct uwf_writer *writer, const struct uwf_case *kase)
{
	static const struct uwf_origin unknown = {.source = "unknown", .name = ""};
	UWF_TRY(add_modules(writer, kase->snapshot->layout));
	const struct uwf_origins *origins = &kase->origins;
	UWF_EACH(origin, origins->items, uwf_max(origins->count, 1)) {
		uwf_pack_builder_add(&writer->pack, kase->snapshot,
				     origins->count ? origin : &unknown);
		if (uwf_pack_builder_is_full(&writer->pack))
			UWF_TRY(uwf_writer_flush(writer));
	}
	return NULL;
}

struct uwf_error *uwf_writer_flush(struct uwf_writer *writer)
{
	if (!writer->pack.origin_count)
		return NULL;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	uwf_pack_builder_finish(&writer->pack, &file);
	struct uwf_id id = uwf_digest(file.data, file.size);
	uwf_id_set_note(&writer->saved_packs, &id);
	return uwf_store_put_pack(writer->corpus_path, &file);
}
