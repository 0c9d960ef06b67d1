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

/** @stays_whole has a member for each placement, or is NULL. */
static struct uwf_case *with_pages(const struct uwf_reducer *reducer, const bool *stays_whole,
				   const struct page *pages, size_t count)
{
	const struct uwf_layout *whole = reducer->best->snapshot->layout;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	for (size_t i = 0; i < layout->placement_count; i++) {
		if (stays_whole && stays_whole[i])
			continue;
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
static void shrink(struct uwf_reducer *reducer, const bool *stays_whole, const uint64_t *addrs,
		   size_t addr_count)
{
	UWF_AUTO(uwf_freep) struct page *pages = NULL;
	size_t count = 0;
	struct page known;
	UWF_EACH(addr, addrs, addr_count)
		if (find_page(reducer->best->snapshot->layout, *addr, &known))
			*UWF_APPEND(pages, count) = known;
	struct uwf_gap gap;
	for (size_t limit = count + PAGES_MAX; count < limit;) {
		if (uwf_reducer_try_noting_gap(
			    reducer, with_pages(reducer, stays_whole, pages, count), &gap))
			return;
		const struct uwf_layout *layout = reducer->best->snapshot->layout;
		if (!gap.found || gap.placement >= layout->placement_count ||
		    !uwf_module_find_extent(layout->placements[gap.placement].module, gap.file_off))
			return;
		*UWF_APPEND(pages, count) =
			(struct page){gap.placement, uwf_page_floor(gap.file_off)};
	}
}

void uwf_shrink_modules_from(struct uwf_reducer *reducer, const uint64_t *addrs, size_t addr_count)
{
	shrink(reducer, NULL, addrs, addr_count);
}

void uwf_shrink_modules(struct uwf_reducer *reducer)
{
	shrink(reducer, NULL, NULL, 0);
}

static void note_code(const struct uwf_layout *layout, uint64_t addr, bool *is_used)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
	if (uwf_layout_backing(layout, mapping) && mapping->flags & UWF_MAP_EXEC)
		is_used[mapping->placement] = true;
}

void uwf_shrink_idle_modules(struct uwf_reducer *reducer)
{
	const struct uwf_snapshot *snapshot = reducer->best->snapshot;
	const struct uwf_layout *layout = snapshot->layout;
	UWF_AUTO(uwf_freep) bool *is_used = uwf_alloc(layout->placement_count, sizeof(*is_used));
	UWF_EACH(value, snapshot->regs.value, UWF_REG_MAX)
		note_code(layout, *value, is_used);
	UWF_EACH(region, snapshot->memory.regions, snapshot->memory.count)
		for (struct uwf_reader words = uwf_reader_over(region->bytes, region->range.size);
		     words.size >= UWF_WORD_SIZE;)
			note_code(layout, uwf_reader_u64(&words) & ~snapshot->arch->signature_mask,
				  is_used);
	// An unwinder may read the headers of them all.
	UWF_AUTO(uwf_freep) uint64_t *addrs = uwf_alloc(layout->placement_count, sizeof(*addrs));
	for (size_t i = 0; i < layout->placement_count; i++)
		addrs[i] = layout->placements[i].range.start;
	shrink(reducer, is_used, addrs, layout->placement_count);
}
