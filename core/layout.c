#include "core/layout.h"

#include <stdlib.h>

static const struct uwf_member space_members[] = {
	UWF_MEMBER(uwf_layout, partial), UWF_MEMBER(uwf_layout, stack_growth), {0}};

static const struct uwf_member placement_members[] = {
	UWF_MEMBER(uwf_placement, range),	  UWF_MEMBER(uwf_placement, module_id),
	UWF_MEMBER(uwf_placement, bias),	  UWF_MEMBER(uwf_placement, phdr_addr),
	UWF_MEMBER(uwf_placement, phdr_count),	  UWF_MEMBER(uwf_placement, eh_frame_hdr_addr),
	UWF_MEMBER(uwf_placement, eh_frame_addr), UWF_MEMBER(uwf_placement, path),
	UWF_MEMBER(uwf_placement, build_id),	  {0}};

static const struct uwf_member mapping_members[] = {
	UWF_MEMBER(uwf_mapping, range), UWF_MEMBER(uwf_mapping, file_off),
	UWF_MEMBER(uwf_mapping, flags), UWF_MEMBER(uwf_mapping, placement),
	UWF_MEMBER(uwf_mapping, name),	{0}};

struct uwf_layout *uwf_layout_create(void)
{
	struct uwf_layout *layout = uwf_alloc(1, sizeof(*layout));
	layout->ref_count = 1;
	return layout;
}

struct uwf_layout *uwf_layout_ref(struct uwf_layout *layout)
{
	layout->ref_count++;
	return layout;
}

void uwf_layout_unref(struct uwf_layout *layout)
{
	if (!layout || --layout->ref_count)
		return;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		free(mapping->name);
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		uwf_module_unref(placement->module);
		free(placement->path);
		free(placement->build_id);
	}
	free(layout->mappings);
	free(layout->placements);
	uwf_memory_deinit(&layout->memory);
	uwf_bytes_deinit(&layout->unknown_records);
	free(layout);
}

static void release(void *layout)
{
	uwf_layout_unref(layout);
}

void uwf_layout_set_deinit(struct uwf_id_set *layouts)
{
	uwf_id_set_clear(layouts, release);
}

struct uwf_layout *uwf_layout_clone(const struct uwf_layout *layout)
{
	struct uwf_layout *copy = uwf_layout_create();
	copy->id = layout->id;
	copy->partial = layout->partial;
	copy->has_goroutines = layout->has_goroutines;
	copy->stack_growth = layout->stack_growth;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		uwf_layout_add_mapping(copy, mapping);
	for (size_t i = 0; i < layout->placement_count; i++) {
		struct uwf_placement *placement =
			UWF_APPEND(copy->placements, copy->placement_count);
		*placement = layout->placements[i];
		uwf_module_ref(placement->module);
		placement->path = uwf_alloc_string(placement->path);
		placement->build_id = uwf_alloc_string(placement->build_id);
	}
	uwf_memory_add_except(&copy->memory, &layout->memory, (struct uwf_range){0});
	uwf_bytes_put(&copy->unknown_records, layout->unknown_records.data,
		      layout->unknown_records.size);
	return copy;
}

bool uwf_layout_add_mapping(struct uwf_layout *layout, const struct uwf_mapping *mapping)
{
	struct uwf_range range = mapping->range;
	size_t count = layout->mapping_count;
	if (!uwf_range_is_valid(range) || (range.start | range.size) % UWF_PAGE_SIZE ||
	    (count && range.start < uwf_range_end(layout->mappings[count - 1].range)))
		return false;
	struct uwf_mapping *copy = UWF_APPEND(layout->mappings, layout->mapping_count);
	*copy = *mapping;
	copy->name = uwf_alloc_string(mapping->name);
	return true;
}

const struct uwf_mapping *uwf_layout_find_mapping(const struct uwf_layout *layout, uint64_t addr)
{
	return uwf_range_find(layout->mappings, layout->mapping_count, sizeof(*layout->mappings),
			      addr);
}

const struct uwf_placement *uwf_layout_find_placement(const struct uwf_layout *layout,
						      uint64_t addr)
{
	return uwf_range_find(layout->placements, layout->placement_count,
			      sizeof(*layout->placements), addr);
}

struct uwf_module *uwf_layout_backing(const struct uwf_layout *layout,
				      const struct uwf_mapping *mapping)
{
	if (!mapping || !(mapping->flags & UWF_MAP_BACKED))
		return NULL;
	return layout->placements[mapping->placement].module;
}

bool uwf_layout_can_patch(const struct uwf_layout *layout, const struct uwf_mapping *mapping)
{
	// A write to shared code would reach the file, and writable code is about to be rewritten.
	return uwf_layout_backing(layout, mapping) &&
	       (mapping->flags & (UWF_MAP_EXEC | UWF_MAP_WRITE | UWF_MAP_SHARED)) == UWF_MAP_EXEC;
}

bool uwf_layout_link(struct uwf_layout *layout, const struct uwf_id_set *modules)
{
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		if (!placement->module)
			placement->module =
				uwf_module_ref(uwf_id_set_find(modules, &placement->module_id));
		if (!placement->module)
			return false;
	}
	return true;
}

static void decode_placement(struct uwf_layout *layout, struct uwf_reader *body)
{
	struct uwf_placement *placement = UWF_APPEND(layout->placements, layout->placement_count);
	uwf_members_read(body, placement_members, placement);
	if (!uwf_range_is_valid(placement->range) ||
	    (layout->placement_count > 1 &&
	     placement->range.start < uwf_range_end(placement[-1].range)))
		body->failed = true;
}

static void decode_mapping(struct uwf_layout *layout, struct uwf_reader *body)
{
	struct uwf_mapping mapping = {0};
	uwf_members_read(body, mapping_members, &mapping);
	bool placed = mapping.placement < layout->placement_count;
	bool can_be_backed = placed && mapping.file_off % UWF_PAGE_SIZE == 0 &&
			     mapping.file_off < UWF_MODULE_MAX_SIZE &&
			     mapping.range.size <= UWF_MODULE_MAX_SIZE;
	if ((!placed && mapping.placement != UWF_NO_PLACEMENT) ||
	    (mapping.flags & UWF_MAP_BACKED && !can_be_backed) ||
	    !uwf_layout_add_mapping(layout, &mapping))
		body->failed = true;
	free(mapping.name);
}

void uwf_layout_encode(const struct uwf_layout *layout, struct uwf_bytes *out)
{
	uwf_record_put_members(out, UWF_TAG_SPACE, space_members, layout);
	UWF_EACH(placement, layout->placements, layout->placement_count)
		uwf_record_put_members(out, UWF_TAG_PLACEMENT, placement_members, placement);
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		uwf_record_put_members(out, UWF_TAG_MAPPING, mapping_members, mapping);
	uwf_memory_encode(&layout->memory, out);
	uwf_bytes_put(out, layout->unknown_records.data, layout->unknown_records.size);
}

void uwf_layout_put(const struct uwf_layout *layout, struct uwf_bytes *out)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_LAYOUT);
	uwf_layout_encode(layout, out);
	uwf_record_end(out, body_off);
}

static struct uwf_error *decode_record(void *context, struct uwf_record *record)
{
	struct uwf_layout *layout = context;
	switch (record->tag) {
	case UWF_TAG_SPACE:
		uwf_members_read(&record->body, space_members, layout);
		return NULL;
	case UWF_TAG_PLACEMENT:
		decode_placement(layout, &record->body);
		return NULL;
	case UWF_TAG_MAPPING:
		decode_mapping(layout, &record->body);
		return NULL;
	case UWF_TAG_REGION:
		uwf_memory_decode_region(&layout->memory, &record->body);
		return NULL;
	default:
		uwf_record_put(&layout->unknown_records, record->tag, record->body.data,
			       record->body.size);
		return uwf_record_skip(record);
	}
}

struct uwf_error *uwf_layout_decode(struct uwf_reader body, struct uwf_layout **layout_out)
{
	UWF_AUTO(uwf_layout_unrefp) struct uwf_layout *layout = uwf_layout_create();
	UWF_TRY(uwf_record_each(body, decode_record, layout));
	*layout_out = UWF_TAKE(layout);
	return NULL;
}

uint64_t uwf_layout_module_page_count(const struct uwf_layout *layout)
{
	uint64_t size = 0;
	UWF_EACH(placement, layout->placements, layout->placement_count)
		size += uwf_module_kept_size(placement->module);
	return size / UWF_PAGE_SIZE;
}
