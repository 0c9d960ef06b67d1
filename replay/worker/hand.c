#include "replay/worker/hand.h"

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

static struct uwf_error *take_module(struct uwf_hand *hand, const struct uwf_id *id,
				     struct uwf_reader *body)
{
	if (uwf_id_set_find(&hand->modules, id))
		return NULL;
	struct module_offset offset = {*id, uwf_reader_u64(body)};
	struct uwf_module *module = uwf_module_create(uwf_reader_u64(body));
	module->id = *id;
	module->extent_count = read_ranges(body, &module->extents);
	module->plt_count = read_ranges(body, &module->plts);
	uwf_id_set_add(&hand->modules, module);
	uwf_id_set_add(&hand->module_offsets, uwf_alloc_copy(&offset, sizeof(offset)));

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
			*UWF_APPEND(plan->spans, plan->span_count) = (struct uwf_span){
				{mapping->range.start + (part.start - in_file.start), part.size},
				module_off + part.start};
	}
}

/** Takes @layout, whose modules are linked. */
static void add_layout(struct uwf_hand *hand, struct uwf_layout *layout)
{
	uwf_id_set_add(&hand->layouts, layout);
	struct uwf_plan *plan = uwf_alloc(1, sizeof(*plan));
	plan->layout_id = layout->id;
	uwf_id_set_add(&hand->plans, plan);
	for (size_t i = 0; i < layout->mapping_count; i++) {
		const struct uwf_module *module = uwf_layout_backing(layout, &layout->mappings[i]);
		if (!module)
			continue;
		const struct module_offset *offset =
			uwf_id_set_find(&hand->module_offsets, &module->id);
		plan_mapping(plan, &layout->mappings[i], module, offset->off);
	}
}

static struct uwf_error *take_layout(struct uwf_hand *hand, const struct uwf_id *id,
				     struct uwf_reader body)
{
	UWF_AUTO(uwf_layout_unrefp) struct uwf_layout *layout = NULL;
	UWF_TRY(uwf_layout_decode(body, &layout));
	layout->id = *id;
	if (!uwf_layout_link(layout, &hand->modules))
		return uwf_error_create("a module is missing");
	add_layout(hand, UWF_TAKE(layout));
	return NULL;
}

static struct uwf_error *take_case(struct uwf_hand *hand, const struct uwf_id *id,
				   struct uwf_reader *body)
{
	struct uwf_record snapshot, edits;
	if (!uwf_record_next(body, &snapshot) || !uwf_record_next(body, &edits))
		return uwf_error_create("a case is malformed");
	struct uwf_dealt_case dealt = {
		.id = *id, .edits = edits.body, .index = (uint32_t)hand->count, .hand = hand};
	UWF_TRY(uwf_snapshot_decode(snapshot.body, &hand->layouts, true, &dealt.snapshot));
	dealt.plan = uwf_id_set_find(&hand->plans, &dealt.snapshot->layout->id);
	*UWF_APPEND(hand->cases, hand->count) = dealt;
	return NULL;
}

static struct uwf_error *take_record(void *hand, struct uwf_record *record)
{
	struct uwf_id id;
	uwf_reader_copy(&record->body, &id, UWF_ID_SIZE);
	if (record->tag == UWF_TAG_SHARED_MODULE)
		return take_module(hand, &id, &record->body);
	if (record->tag == UWF_TAG_SHARED_LAYOUT)
		return take_layout(hand, &id, record->body);
	if (record->tag == UWF_TAG_SHARED_CASE)
		return take_case(hand, &id, &record->body);
	return uwf_record_skip(record);
}

static void plan_destroy(void *plan)
{
	free(((struct uwf_plan *)plan)->spans);
	free(plan);
}

static void dealt_case_deinit(struct uwf_dealt_case *dealt)
{
	uwf_snapshot_unref(dealt->snapshot);
	if (!dealt->moved)
		return;
	uwf_snapshot_unref(dealt->moved->dealt.snapshot);
	uwf_rebase_deinit(&dealt->moved->rebase);
	free(dealt->moved);
}

struct uwf_error *uwf_hand_update(struct uwf_hand *hand, uint64_t version, uint64_t size)
{
	if (hand->version == version)
		return NULL;
	while (hand->count)
		dealt_case_deinit(&hand->cases[--hand->count]);
	uwf_layout_set_deinit(&hand->layouts);
	uwf_id_set_clear(&hand->plans, plan_destroy);
	if (size > hand->deck.size) {
		if (hand->deck.size)
			munmap((void *)hand->deck.data, hand->deck.size);
		hand->deck = uwf_reader_over(
			mmap(NULL, size, PROT_READ, MAP_SHARED, UWF_FD_DECK, 0), size);
		if (hand->deck.data == MAP_FAILED)
			return uwf_error_from_errno("cannot map the cases");
	}
	hand->version = version;
	return uwf_record_each(uwf_reader_slice(hand->deck, 0, size), take_record, hand);
}

const struct uwf_moved_case *uwf_dealt_case_move(const struct uwf_dealt_case *dealt)
{
	if (dealt->moved)
		return dealt->moved;
	struct uwf_hand *hand = dealt->hand;
	const struct uwf_layout *layout = dealt->snapshot->layout;
	struct uwf_moved_case *moved = uwf_alloc(1, sizeof(*moved));
	uwf_rebase_init(&moved->rebase, dealt->snapshot, (uint64_t)uwf_dealt_case_move);
	struct uwf_id id = uwf_rebase_layout_id(&moved->rebase, layout);
	if (!uwf_id_set_find(&hand->layouts, &id))
		add_layout(hand, uwf_rebase_layout(&moved->rebase, layout));
	moved->dealt = *dealt;
	moved->dealt.plan = uwf_id_set_find(&hand->plans, &id);
	moved->dealt.snapshot = uwf_rebase_snapshot(&moved->rebase, dealt->snapshot,
						    uwf_id_set_find(&hand->layouts, &id));
	return hand->cases[dealt->index].moved = moved;
}

void uwf_dealt_case_edits(const struct uwf_dealt_case *dealt, struct uwf_edits *edits_out)
{
	uwf_error_destroy(uwf_edits_decode(dealt->edits, dealt->snapshot->arch, edits_out));
}
