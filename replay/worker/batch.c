#include "replay/worker/batch.h"

#include "replay/protocol.h"

#include <stdlib.h>
#include <sys/mman.h>

struct module_offset {
	struct uwf_id id;
	uint64_t off;
};

static size_t read_ranges(struct uwf_reader *body, struct uwf_range **ranges)
{
	size_t count = uwf_reader_count(body, sizeof(**ranges));
	*ranges = uwf_alloc(count, sizeof(**ranges));
	for (size_t i = 0; i < count; i++) {
		(*ranges)[i].start = uwf_reader_u64(body);
		(*ranges)[i].size = uwf_reader_u64(body);
	}
	return count;
}

static struct uwf_error *take_module(struct uwf_loaded_batch *batch, const struct uwf_id *id,
				     struct uwf_reader *body)
{
	if (uwf_id_set_find(&batch->modules, id))
		return NULL;
	struct module_offset offset = {*id, uwf_reader_u64(body)};
	struct uwf_module *module = uwf_module_create(uwf_reader_u64(body));
	module->id = *id;
	module->extent_count = read_ranges(body, &module->extents);
	module->plt_count = read_ranges(body, &module->plts);
	uwf_id_set_add(&batch->modules, module);
	uwf_id_set_add(&batch->module_offsets, uwf_alloc_copy(&offset, sizeof(offset)));

	// A page that was not kept must fault, not read as zeros.
	mprotect(module->image, uwf_page_ceil(module->size), PROT_NONE);
	for (size_t i = 0; i < module->extent_count; i++) {
		struct uwf_range extent = module->extents[i];
		if (mmap(module->image + extent.start, extent.size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, UWF_FD_MODULES,
			 (off_t)(offset.off + extent.start)) == MAP_FAILED)
			return uwf_error_from_errno("cannot map a module");
	}
	return NULL;
}

static void plan_mapping(struct uwf_plan *plan, const struct uwf_mapping *mapping,
			 const struct uwf_module *module, uint64_t module_off)
{
	struct uwf_range in_file = {mapping->file_off, mapping->range.size};
	for (size_t i = 0; i < module->extent_count; i++) {
		struct uwf_range part = uwf_range_overlap(module->extents[i], in_file);
		if (part.size)
			*UWF_APPEND(plan->spans, plan->span_count) = (struct uwf_mapped_range){
				{mapping->range.start + (part.start - in_file.start), part.size},
				module_off + part.start};
	}
}

/** Takes @layout, whose modules are linked. */
static void add_layout(struct uwf_loaded_batch *batch, struct uwf_layout *layout)
{
	uwf_id_set_add(&batch->layouts, layout);
	struct uwf_plan *plan = uwf_alloc(1, sizeof(*plan));
	plan->layout_id = layout->id;
	uwf_id_set_add(&batch->plans, plan);
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		const struct uwf_module *module = uwf_layout_backing(layout, mapping);
		if (!module)
			continue;
		const struct module_offset *offset =
			uwf_id_set_find(&batch->module_offsets, &module->id);
		plan_mapping(plan, mapping, module, offset->off);
	}
}

static struct uwf_error *take_layout(struct uwf_loaded_batch *batch, const struct uwf_id *id,
				     struct uwf_reader body)
{
	UWF_AUTO(uwf_layout_unrefp) struct uwf_layout *layout = NULL;
	UWF_TRY(uwf_layout_decode(body, &layout));
	layout->id = *id;
	if (!uwf_layout_link(layout, &batch->modules))
		return uwf_error_create("a module is missing");
	add_layout(batch, UWF_TAKE(layout));
	return NULL;
}

static struct uwf_error *take_case(struct uwf_loaded_batch *batch, const struct uwf_id *id,
				   struct uwf_reader *body)
{
	struct uwf_record snapshot, edits;
	if (!uwf_record_next(body, &snapshot) || !uwf_record_next(body, &edits))
		return uwf_error_create("a case is malformed");
	struct uwf_loaded_case loaded = {
		.id = *id, .edits = edits.body, .index = (uint32_t)batch->count, .batch = batch};
	UWF_TRY(uwf_snapshot_decode(snapshot.body, &batch->layouts, true, &loaded.snapshot));
	loaded.plan = uwf_id_set_find(&batch->plans, &loaded.snapshot->layout->id);
	*UWF_APPEND(batch->cases, batch->count) = loaded;
	return NULL;
}

static struct uwf_error *take_record(void *batch, struct uwf_record *record)
{
	struct uwf_id id;
	uwf_reader_copy(&record->body, &id, UWF_ID_SIZE);
	if (record->tag == UWF_TAG_SHARED_MODULE)
		return take_module(batch, &id, &record->body);
	if (record->tag == UWF_TAG_SHARED_LAYOUT)
		return take_layout(batch, &id, record->body);
	if (record->tag == UWF_TAG_SHARED_CASE)
		return take_case(batch, &id, &record->body);
	return uwf_record_skip(record);
}

static void plan_destroy(void *plan)
{
	free(((struct uwf_plan *)plan)->spans);
	free(plan);
}

static void loaded_case_deinit(struct uwf_loaded_case *loaded)
{
	uwf_snapshot_unref(loaded->snapshot);
	if (!loaded->moved)
		return;
	uwf_snapshot_unref(loaded->moved->loaded.snapshot);
	uwf_rebase_deinit(&loaded->moved->rebase);
	free(loaded->moved);
}

struct uwf_error *uwf_loaded_batch_update(struct uwf_loaded_batch *batch, uint64_t version,
					  uint64_t size)
{
	if (batch->version == version)
		return NULL;
	while (batch->count)
		loaded_case_deinit(&batch->cases[--batch->count]);
	uwf_layout_set_deinit(&batch->layouts);
	uwf_id_set_clear(&batch->plans, plan_destroy);
	if (size > batch->records.size) {
		if (batch->records.size)
			munmap((void *)batch->records.data, batch->records.size);
		batch->records = uwf_reader_over(
			mmap(NULL, size, PROT_READ, MAP_SHARED, UWF_FD_BATCH, 0), size);
		if (batch->records.data == MAP_FAILED)
			return uwf_error_from_errno("cannot map the cases");
	}
	batch->version = version;
	return uwf_record_each(uwf_reader_slice(batch->records, 0, size), take_record, batch);
}

const struct uwf_moved_case *uwf_loaded_case_move(const struct uwf_loaded_case *loaded)
{
	if (loaded->moved)
		return loaded->moved;
	struct uwf_loaded_batch *batch = loaded->batch;
	const struct uwf_layout *layout = loaded->snapshot->layout;
	struct uwf_moved_case *moved = uwf_alloc(1, sizeof(*moved));
	uwf_rebase_init(&moved->rebase, loaded->snapshot, (uint64_t)uwf_loaded_case_move);
	struct uwf_id id = uwf_rebase_layout_id(&moved->rebase, layout);
	if (!uwf_id_set_find(&batch->layouts, &id))
		add_layout(batch, uwf_rebase_layout(&moved->rebase, layout));
	moved->loaded = *loaded;
	moved->loaded.plan = uwf_id_set_find(&batch->plans, &id);
	moved->loaded.snapshot = uwf_rebase_snapshot(&moved->rebase, loaded->snapshot,
						     uwf_id_set_find(&batch->layouts, &id));
	return batch->cases[loaded->index].moved = moved;
}

void uwf_loaded_case_edits(const struct uwf_loaded_case *loaded, struct uwf_edits *edits_out)
{
	uwf_error_destroy(uwf_edits_decode(loaded->edits, loaded->snapshot->arch, edits_out));
}
