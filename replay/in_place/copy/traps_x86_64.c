#include "replay/in_place/copy/traps.h"

#include "base/text.h"
#include "corpus/elf/symbols.h"
#include "verdict/safe_calls.h"

#include <stdlib.h>

void uwf_unsafe_functions_deinit(struct uwf_unsafe_functions *functions)
{
	free(functions->offsets);
}

const struct uwf_placement *uwf_layout_find_libc(const struct uwf_layout *layout)
{
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		const char *name = uwf_path_name(placement->path);
		if (uwf_text_starts(name, "libc.so") || uwf_text_starts(name, "libc-2."))
			return placement;
	}
	return NULL;
}

/** A function passes if any of its names does. */
static void learn(struct uwf_unsafe_functions *functions, struct uwf_module *module,
		  const char *allowed_calls)
{
	free(UWF_TAKE(functions->offsets));
	functions->count = 0;
	functions->module_id = module->id;
	uwf_module_index(module);
	const struct uwf_symbol *symbols = module->symbols.items;
	for (size_t i = 0; i < module->symbols.count;) {
		uint64_t offset = symbols[i].range.start;
		bool passes = false;
		for (; i < module->symbols.count && symbols[i].range.start == offset; i++)
			passes |= uwf_call_is_safe(symbols[i].name) ||
				  uwf_call_is_listed(allowed_calls, symbols[i].name);
		if (!passes)
			*UWF_APPEND(functions->offsets, functions->count) = offset;
	}
}

void uwf_traps_init(struct uwf_traps *traps, const struct uwf_layout *layout,
		    const char *allowed_calls, struct uwf_unsafe_functions *cache)
{
	*traps = (struct uwf_traps){0};
	const struct uwf_placement *libc = uwf_layout_find_libc(layout);
	if (!libc || uwf_call_is_listed(allowed_calls, "all"))
		return;
	if (uwf_id_compare(&cache->module_id, &libc->module->id) != 0)
		learn(cache, libc->module, allowed_calls);
	for (size_t i = 0; i < cache->count; i++) {
		uint64_t addr = libc->bias + cache->offsets[i];
		const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
		if (uwf_layout_backing(layout, mapping) == libc->module &&
		    (mapping->flags & (UWF_MAP_EXEC | UWF_MAP_SHARED)) == UWF_MAP_EXEC)
			UWF_APPEND(traps->items, traps->count)->range = (struct uwf_range){addr, 1};
	}
	UWF_SORT(traps->items, traps->count, uwf_range_compare);
}

void uwf_traps_deinit(struct uwf_traps *traps)
{
	free(traps->items);
}

void uwf_traps_overlay(struct uwf_traps *traps, struct uwf_range range, uint8_t *buf)
{
	for (size_t i = uwf_range_search(traps->items, traps->count, sizeof(*traps->items),
					 range.start);
	     i < traps->count && uwf_range_has(range, traps->items[i].range.start); i++) {
		uint8_t *byte = &buf[traps->items[i].range.start - range.start];
		traps->items[i].original = *byte;
		*byte = UWF_TRAP_BYTE;
	}
}

void uwf_traps_lay(struct uwf_traps *traps, const struct uwf_sandbox *sandbox)
{
	uint8_t buf[UWF_PAGE_SIZE];
	struct uwf_range page = {0};
	UWF_EACH(trap, traps->items, traps->count) {
		if (uwf_range_has(page, trap->range.start))
			continue;
		page = uwf_range_pages(trap->range);
		if (!uwf_sandbox_read(sandbox, page.start, buf, sizeof(buf)))
			continue;
		uwf_traps_overlay(traps, page, buf);
		uwf_sandbox_write(sandbox, page.start, buf, sizeof(buf));
	}
}

struct uwf_trap *uwf_traps_find(const struct uwf_traps *traps, uint64_t addr)
{
	return (struct uwf_trap *)uwf_range_find(traps->items, traps->count, sizeof(*traps->items),
						 addr);
}

void uwf_trap_lift(struct uwf_trap *trap, const struct uwf_sandbox *sandbox, bool lifted)
{
	trap->lifted = lifted;
	uwf_sandbox_write(sandbox, trap->range.start,
			  lifted ? &trap->original : &(uint8_t){UWF_TRAP_BYTE}, 1);
}

void uwf_traps_reset(struct uwf_traps *traps, const struct uwf_sandbox *sandbox)
{
	UWF_EACH(trap, traps->items, traps->count)
		if (trap->lifted)
			uwf_trap_lift(trap, sandbox, false);
}
