#include "core/module.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

const struct uwf_member uwf_symbol_members[] = {
	UWF_MEMBER(uwf_symbol, range), UWF_MEMBER(uwf_symbol, name), {0}};

struct uwf_module *uwf_module_create(uint64_t size)
{
	struct uwf_module *module = uwf_alloc(1, sizeof(*module));
	module->ref_count = 1;
	module->size = size;
	module->image = uwf_alloc_pages(uwf_page_ceil(size));
	return module;
}

struct uwf_module *uwf_module_ref(struct uwf_module *module)
{
	if (module)
		module->ref_count++;
	return module;
}

static void symbols_deinit(struct uwf_symbols *symbols)
{
	UWF_EACH(symbol, symbols->items, symbols->count)
		free(symbol->name);
	free(symbols->items);
}

void uwf_module_unref(struct uwf_module *module)
{
	if (!module || --module->ref_count)
		return;
	munmap(module->image, uwf_page_ceil(module->size));
	symbols_deinit(&module->kept_symbols);
	symbols_deinit(&module->symbols);
	free(module->extents);
	free(module->plts);
	free(module);
}

static void release(void *module)
{
	uwf_module_unref(module);
}

void uwf_module_set_deinit(struct uwf_id_set *modules)
{
	uwf_id_set_clear(modules, release);
}

void uwf_module_keep(struct uwf_module *module, struct uwf_range range)
{
	struct uwf_range *added = UWF_APPEND(module->extents, module->extent_count);
	*added = uwf_range_pages(range);
	if (module->extent_count == 1 || added->start > uwf_range_end(added[-1]))
		return;
	UWF_SORT(module->extents, module->extent_count, uwf_range_compare);
	struct uwf_range *last = module->extents;
	for (struct uwf_range *next = last + 1; next <= added; next++) {
		if (next->start > uwf_range_end(*last))
			*++last = *next;
		else
			last->size = uwf_max(last->size, uwf_range_end(*next) - last->start);
	}
	module->extent_count = (size_t)(last - module->extents) + 1;
}

const struct uwf_range *uwf_module_find_extent(const struct uwf_module *module, uint64_t off)
{
	return uwf_range_find(module->extents, module->extent_count, sizeof(*module->extents), off);
}

uint64_t uwf_module_kept_size(const struct uwf_module *module)
{
	uint64_t size = 0;
	UWF_EACH(extent, module->extents, module->extent_count)
		size += extent->size;
	return size;
}

bool uwf_module_is_whole(const struct uwf_module *module)
{
	return uwf_module_kept_size(module) >= module->size && !module->kept_symbols.count;
}

void uwf_module_encode(const struct uwf_module *module, struct uwf_bytes *out)
{
	uwf_record_put(out, UWF_TAG_MODULE_SIZE, &module->size, sizeof(module->size));
	UWF_EACH(extent, module->extents, module->extent_count) {
		size_t body_off = uwf_record_begin(out, UWF_TAG_MODULE_EXTENT);
		uwf_bytes_put_u64(out, extent->start);
		uwf_bytes_put(out, module->image + extent->start, extent->size);
		uwf_record_end(out, body_off);
	}
	UWF_EACH(kept_symbol, module->kept_symbols.items, module->kept_symbols.count)
		uwf_record_put_members(out, UWF_TAG_MODULE_SYMBOL, uwf_symbol_members, kept_symbol);
}

static void decode_extent(struct uwf_module *module, struct uwf_reader *body)
{
	struct uwf_range extent = {.start = uwf_reader_u64(body)};
	extent.size = body->size;
	size_t count = module->extent_count;
	struct uwf_range room =
		uwf_range_between(count ? uwf_range_end(module->extents[count - 1]) + 1 : 0,
				  uwf_page_ceil(module->size));
	if (!extent.size || (extent.start | extent.size) % UWF_PAGE_SIZE ||
	    !uwf_range_covers(room, extent.start, extent.size)) {
		body->failed = true;
		return;
	}
	memcpy(module->image + extent.start, body->data, extent.size);
	uwf_module_keep(module, extent);
}

static struct uwf_error *decode_record(void *module, struct uwf_record *record)
{
	struct uwf_symbols *kept = &((struct uwf_module *)module)->kept_symbols;
	if (record->tag == UWF_TAG_MODULE_EXTENT)
		decode_extent(module, &record->body);
	else if (record->tag == UWF_TAG_MODULE_SYMBOL)
		uwf_members_read(&record->body, uwf_symbol_members,
				 UWF_APPEND(kept->items, kept->count));
	else
		return uwf_record_skip(record);
	return NULL;
}

struct uwf_error *uwf_module_decode(struct uwf_reader body, struct uwf_module **module_out)
{
	struct uwf_record first;
	uint64_t size = 0;
	if (uwf_record_next(&body, &first) && first.tag == UWF_TAG_MODULE_SIZE)
		size = uwf_reader_u64(&first.body);
	if (!size)
		return uwf_error_create("a module has no size");
	if (size > UWF_MODULE_MAX_SIZE)
		return uwf_error_create("a module is over the limit of %d GiB",
					(int)(UWF_MODULE_MAX_SIZE >> 30));
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *module = uwf_module_create(size);
	UWF_TRY(uwf_record_each(body, decode_record, module));
	*module_out = UWF_TAKE(module);
	return NULL;
}

void uwf_symbols_keep(struct uwf_symbols *kept, const struct uwf_symbol *symbol)
{
	for (size_t i = 0; i < kept->count; i++)
		if (kept->items[i].range.start == symbol->range.start)
			return;
	*UWF_APPEND(kept->items, kept->count) =
		(struct uwf_symbol){symbol->range, uwf_alloc_string(symbol->name)};
}
