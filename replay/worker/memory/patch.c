#include "replay/worker/memory/patch.h"

#include "replay/worker/current.h"
#include "replay/worker/memory/space.h"

#include <string.h>
#include <sys/mman.h>

struct patch {
	uint8_t *bytes;
	/** The part of the edit that `bytes` stand for. */
	struct uwf_range range;
	const struct uwf_edit *edit;
	bool read_only;
	uint8_t old[UWF_WORD_SIZE];
};

// An edit may touch two pages, each at its address and in its image.
static struct patch patches[4 * UWF_EDITS_MAX];
static size_t patch_count;

static void protect(const struct patch *patch, int access)
{
	if (patch->read_only)
		mprotect((void *)uwf_page_floor(patch->range.start), UWF_PAGE_SIZE, access);
}

static void make(struct patch patch)
{
	if (patch.edit->kind == UWF_EDIT_MEM)
		memcpy(patch.old, patch.bytes, patch.range.size);
	protect(&patch, PROT_READ | PROT_WRITE);
	uwf_edit_apply(patch.edit, patch.range, patch.bytes);
	protect(&patch, PROT_READ);
	patches[patch_count++] = patch;
}

static void patch_page(const struct uwf_snapshot *view, const struct uwf_edit *edit,
		       struct uwf_range part, bool native)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, part.start);
	const struct uwf_module *module = uwf_layout_backing(view->layout, mapping);
	uint64_t off = module ? mapping->file_off + (part.start - mapping->range.start) : 0;
	// An edit does not stand in for a module's missing page: the run must find that gap.
	if (module && !uwf_module_find_extent(module, off))
		return;
	if (module)
		make((struct patch){.bytes = module->image + off, .range = part, .edit = edit});
	if (!native)
		return;
	const struct uwf_mapped_range *span = uwf_space_find(part.start);
	if (!span && uwf_space_fault_in(view, part.start, true))
		span = uwf_space_find(part.start);
	if (span && span->shared_off != UWF_ANONYMOUS)
		uwf_space_reveal(view, part.start);
	if (span)
		make((struct patch){.bytes = (uint8_t *)part.start,
				    .range = part,
				    .edit = edit,
				    .read_only = span->shared_off != UWF_ANONYMOUS});
}

static void hide_unmapped(const struct uwf_edits *edits, enum uwf_hiding hiding)
{
	UWF_EACH(edit, edits->items, edits->count)
		if (uwf_edit_unmapped(edit).size)
			uwf_space_hide(uwf_edit_unmapped(edit), hiding);
}

/** Lazy hiding cannot be combined with edits of memory, which must be undone afterwards. */
static bool may_hide_lazily(const struct uwf_edits *edits)
{
	UWF_EACH(patch, patches, patch_count)
		if (patch->read_only || uwf_edits_unmap(edits, patch->range.start))
			return false;
	return !uwf_current.exact;
}

void uwf_patch_apply(const struct uwf_snapshot *view, bool native)
{
	UWF_EACH(edit, view->edits->items, view->edits->count) {
		struct uwf_range range = uwf_edit_range(edit);
		// The fuzzer inverts only within one captured region, which is not a module's.
		for (uint64_t addr = range.start;
		     edit->kind == UWF_EDIT_INVERT && native && addr < uwf_range_end(range);
		     addr = uwf_page_floor(addr) + UWF_PAGE_SIZE)
			uwf_space_fault_in(view, addr, true);
		if (edit->kind == UWF_EDIT_INVERT && native)
			make((struct patch){
				.bytes = (uint8_t *)range.start, .range = range, .edit = edit});
		if (edit->kind != UWF_EDIT_MEM)
			continue;
		for (uint64_t page = uwf_page_floor(range.start); page < uwf_range_end(range);
		     page += UWF_PAGE_SIZE)
			patch_page(
				view, edit,
				uwf_range_overlap(range, (struct uwf_range){page, UWF_PAGE_SIZE}),
				native);
	}
	if (native)
		hide_unmapped(view->edits,
			      may_hide_lazily(view->edits) ? UWF_HIDE_LAZILY : UWF_HIDE);
}

void uwf_patch_undo(const struct uwf_snapshot *view, bool native)
{
	if (native)
		hide_unmapped(view->edits, UWF_SHOW);
	while (patch_count) {
		const struct patch *patch = &patches[--patch_count];
		protect(patch, PROT_READ | PROT_WRITE);
		if (patch->edit->kind == UWF_EDIT_MEM)
			memcpy(patch->bytes, patch->old, patch->range.size);
		else
			uwf_edit_apply(patch->edit, patch->range, patch->bytes);
		protect(patch, PROT_READ);
	}
}
