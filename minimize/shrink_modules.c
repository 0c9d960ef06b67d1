#include "base/text.h"
#include "core/view.h"
#include "corpus/digest.h"
#include "corpus/elf/symbols.h"
#include "minimize/passes.h"

#include <stdlib.h>
#include <string.h>

enum { PAGES_MAX = 2048 };

struct page {
	uint32_t placement;
	uint64_t off;
};

static void keep_symbol(struct uwf_module *sparse, const struct uwf_placement *placement,
			struct uwf_location location)
{
	if (location.placement == placement && location.symbol)
		uwf_symbols_keep(&sparse->kept_symbols, location.symbol);
}

static void keep_symbols(const struct uwf_reducer *reducer, const struct uwf_placement *placement,
			 struct uwf_module *sparse)
{
	const struct uwf_case *best = reducer->best;
	const struct uwf_layout *layout = best->snapshot->layout;
	bool in_place = strcmp(uwf_runner_target(reducer->runner)->name, UWF_IN_PLACE_TARGET) == 0;
	keep_symbol(sparse, placement, uwf_locate(layout, uwf_snapshot_pc(best->snapshot)));
	for (size_t i = 0; i < reducer->result.frame_count; i++)
		keep_symbol(sparse, placement, uwf_locate_frame(layout, reducer->result.frames, i));
	UWF_EACH(frame, best->snapshot->true_frames, best->snapshot->true_frame_count)
		keep_symbol(sparse, placement, uwf_locate(layout, frame->pc - !frame->interrupted));
	const struct uwf_cause *cause = &reducer->result.cause;
	if (uwf_cause_is_in_program(cause) && cause->path &&
	    strcmp(cause->path, placement->path) == 0)
		keep_symbol(sparse, placement,
			    uwf_locate(layout, placement->bias + cause->function_offset));
	// A handler that runs in place is in the case's own modules.
	UWF_EACH(site, reducer->result.sites, reducer->result.site_count)
		if (in_place && strcmp(site->module, uwf_path_name(placement->path)) == 0)
			keep_symbol(sparse, placement,
				    uwf_locate(layout, placement->bias + site->function_offset));
	UWF_EACH(edit, best->edits.items, best->edits.count) {
		uint64_t original = 0;
		uwf_view_original(best->snapshot, edit, &original);
		keep_symbol(sparse, placement, uwf_locate(layout, original));
		keep_symbol(sparse, placement, uwf_locate(layout, edit->value));
	}
}

static struct uwf_case *with_pages(const struct uwf_reducer *reducer, const struct page *pages,
				   size_t count)
{
	const struct uwf_layout *whole = reducer->best->snapshot->layout;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	for (size_t i = 0; i < layout->placement_count; i++) {
		const struct uwf_module *module = whole->placements[i].module;
		struct uwf_module *sparse = uwf_module_create(module->size);
		UWF_EACH(page, pages, count) {
			if (page->placement != i)
				continue;
			memcpy(sparse->image + page->off, module->image + page->off, UWF_PAGE_SIZE);
			uwf_module_keep(sparse, (struct uwf_range){page->off, UWF_PAGE_SIZE});
		}
		keep_symbols(reducer, &whole->placements[i], sparse);
		uwf_module_seal(sparse);
		uwf_module_unref(layout->placements[i].module);
		layout->placements[i].module = sparse;
		layout->placements[i].module_id = sparse->id;
	}
	uwf_layout_seal(layout);
	return uwf_reducer_with_snapshot(reducer, snapshot);
}

static bool find_page(const struct uwf_layout *layout, uint64_t addr, struct page *page_out)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
	const struct uwf_module *module = uwf_layout_backing(layout, mapping);
	if (!module)
		return false;
	*page_out =
		(struct page){mapping->placement,
			      uwf_page_floor(mapping->file_off + (addr - mapping->range.start))};
	return uwf_module_find_extent(module, page_out->off);
}

/** Adds each page whose absence makes the run incomplete. */
void uwf_shrink_modules_from(struct uwf_reducer *reducer, const uint64_t *addrs, size_t addr_count)
{
	UWF_AUTO(uwf_freep) struct page *pages = NULL;
	size_t count = 0;
	struct page known;
	UWF_EACH(addr, addrs, addr_count)
		if (find_page(reducer->best->snapshot->layout, *addr, &known))
			*UWF_APPEND(pages, count) = known;
	struct uwf_gap gap;
	for (size_t limit = count + PAGES_MAX; count < limit;) {
		if (uwf_reducer_try_noting_gap(reducer, with_pages(reducer, pages, count), &gap))
			return;
		const struct uwf_layout *layout = reducer->best->snapshot->layout;
		if (!gap.found || gap.placement >= layout->placement_count ||
		    !uwf_module_find_extent(layout->placements[gap.placement].module, gap.file_off))
			return;
		*UWF_APPEND(pages, count) =
			(struct page){gap.placement, uwf_page_floor(gap.file_off)};
	}
}

void uwf_shrink_modules(struct uwf_reducer *reducer)
{
	uwf_shrink_modules_from(reducer, NULL, 0);
}
