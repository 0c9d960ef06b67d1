#include "core/view.h"

#include "base/random.h"
#include "core/arch/xstate.h"

#include <string.h>

// Linux refuses to map anything below vm.mmap_min_addr, which distributions set to 32 or 64 KiB.
enum { LOWEST_MAPPABLE_ADDR = 32 << 10 };

/** The snapshot's own bytes around @addr, as far as one readable mapping has them. May be empty. */
static struct uwf_region find_plain_bytes(const struct uwf_snapshot *view, uint64_t addr)
{
	const struct uwf_region *region = uwf_memory_find(&view->memory, addr);
	const struct uwf_mapping *mapping =
		region ? uwf_layout_find_mapping(view->layout, addr) : NULL;
	if (!mapping || !(mapping->flags & (UWF_MAP_READ | UWF_MAP_WRITE)) ||
	    uwf_layout_backing(view->layout, mapping))
		return (struct uwf_region){0};
	struct uwf_range range = uwf_range_overlap(region->range, mapping->range);
	for (size_t i = 0; view->edits && i < view->edits->count; i++)
		if (uwf_range_overlap(uwf_edit_unmapped(&view->edits->items[i]), range).size)
			return (struct uwf_region){0};
	return (struct uwf_region){range, region->bytes + (range.start - region->range.start)};
}

void uwf_view_init(struct uwf_snapshot *view, const struct uwf_snapshot *snapshot,
		   const struct uwf_edits *edits, uint8_t filler)
{
	*view = *snapshot;
	view->edits = edits;
	uint64_t delivered = snapshot->delivered_regs.known;
	uint64_t all = (UINT64_C(1) << snapshot->arch->reg_count) - 1;
	for (uint64_t left = (~snapshot->regs.known | delivered) & all; left; left &= left - 1) {
		unsigned reg = (unsigned)__builtin_ctzll(left);
		view->regs.value[reg] = delivered >> reg & 1
						? snapshot->delivered_regs.value[reg]
						: filler * UINT64_C(0x0101010101010101);
	}
	view->regs.known |= delivered;
	// A careful walker would reject both fill patterns, so a missing fp would go unnoticed.
	if (filler && !uwf_regs_has(&view->regs, view->arch->fp_reg))
		view->regs.value[view->arch->fp_reg] = uwf_snapshot_sp(view) & -UWF_WORD_SIZE;
	uwf_edits_apply_to_regs(edits, &view->regs);
	view->stack = find_plain_bytes(view, uwf_snapshot_sp(snapshot));
}

bool uwf_view_is_mapped(const struct uwf_snapshot *view, uint64_t addr)
{
	addr &= ~view->arch->tag_mask;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, addr);
	if (uwf_edits_unmap(view->edits, addr))
		return false;
	if (mapping)
		return mapping->flags & (UWF_MAP_READ | UWF_MAP_WRITE) ||
		       (mapping->flags & UWF_MAP_EXEC && addr < view->arch->user_end_addr &&
			uwf_xstate_lacks_keys(
				view->arch, uwf_reader_over(view->xstate.data, view->xstate.size)));
	if (view->layout->partial)
		return addr >= LOWEST_MAPPABLE_ADDR && addr < view->arch->user_end_addr;
	return uwf_range_has(view->layout->stack_growth, addr);
}

void uwf_view_note_gap(const struct uwf_snapshot *view, uint64_t addr)
{
	if (!view->gap || view->gap->found)
		return;
	*view->gap = (struct uwf_gap){.found = true, .addr = addr, .placement = UWF_NO_PLACEMENT};
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, addr);
	if (uwf_layout_backing(view->layout, mapping)) {
		view->gap->placement = mapping->placement;
		view->gap->file_off = mapping->file_off + (addr - mapping->range.start);
	}
}

struct uwf_reader uwf_view_unedited_bytes(const struct uwf_snapshot *view, uint64_t addr)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, addr);
	const struct uwf_module *module = uwf_layout_backing(view->layout, mapping);
	if (module) {
		uint64_t off = mapping->file_off + (addr - mapping->range.start);
		const struct uwf_range *extent = uwf_module_find_extent(module, off);
		if (extent)
			return uwf_reader_over(module->image + off,
					       uwf_min(uwf_range_end(*extent) - off,
						       uwf_range_end(mapping->range) - addr));
	}
	const struct uwf_region *region = uwf_memory_find(&view->memory, addr);
	if (!region)
		region = uwf_memory_find(&view->layout->memory, addr);
	if (!region)
		return (struct uwf_reader){0};
	return uwf_reader_over(region->bytes + (addr - region->range.start),
			       uwf_range_end(region->range) - addr);
}

static bool is_written(const struct uwf_snapshot *view, uint64_t addr)
{
	return view->edits &&
	       UWF_FIND(item, view->edits->items, view->edits->count,
			item->kind == UWF_EDIT_MEM && uwf_range_has(uwf_edit_range(item), addr));
}

/** A fault anywhere in the range outranks a gap, since the process would have had that fault. */
static enum uwf_mem_status classify(const struct uwf_snapshot *view, struct uwf_range range,
				    uint64_t *gap_addr_out)
{
	uint64_t end = uwf_range_end(range);
	for (uint64_t addr = range.start; addr < end; addr = uwf_page_floor(addr) + UWF_PAGE_SIZE)
		if (!uwf_view_is_mapped(view, addr))
			return UWF_MEM_UNMAPPED;
	for (uint64_t addr = range.start; addr < end;) {
		size_t size = uwf_view_unedited_bytes(view, addr).size;
		if (!size && !is_written(view, addr)) {
			*gap_addr_out = addr;
			return UWF_MEM_UNCAPTURED;
		}
		addr += size ? size : 1;
	}
	return UWF_MEM_PRESENT;
}

/** A signal frame that edits have put below sp has no captured bytes under it. */
static bool is_one_edit(const struct uwf_snapshot *view, struct uwf_range range)
{
	for (size_t i = 0; view->edits && i < view->edits->count; i++)
		if (view->edits->items[i].kind == UWF_EDIT_MEM &&
		    uwf_range_covers(uwf_edit_range(&view->edits->items[i]), range.start,
				     range.size))
			return uwf_page_floor(range.start) ==
				       uwf_page_floor(uwf_range_end(range) - 1) &&
			       uwf_view_is_mapped(view, range.start);
	return false;
}

static void apply_edits(const struct uwf_snapshot *view, struct uwf_range range, uint8_t *buf)
{
	const struct uwf_edits *edits = view->edits;
	for (size_t i = 0, count = edits ? edits->count : 0; i < count; i++) {
		struct uwf_range edited = uwf_edit_range(&edits->items[i]);
		if (edited.start < uwf_range_end(range) && range.start < uwf_range_end(edited))
			uwf_edit_apply(&edits->items[i], range, buf);
	}
}

static enum uwf_mem_status read_range(const struct uwf_snapshot *view, struct uwf_range range,
				      uint8_t *buf, uint64_t *gap_addr_out)
{
	range.start &= ~view->arch->tag_mask;
	if (!uwf_range_is_valid(range))
		return range.size ? UWF_MEM_UNMAPPED : UWF_MEM_PRESENT;
	struct uwf_region plain = uwf_range_has(view->stack.range, range.start)
					  ? view->stack
					  : find_plain_bytes(view, range.start);
	bool is_plain = uwf_range_covers(plain.range, range.start, range.size);
	if (is_plain || is_one_edit(view, range)) {
		if (is_plain)
			memcpy(buf, plain.bytes + (range.start - plain.range.start), range.size);
		apply_edits(view, range, buf);
		return UWF_MEM_PRESENT;
	}
	enum uwf_mem_status status = classify(view, range, gap_addr_out);
	if (status != UWF_MEM_PRESENT)
		return status;
	for (uint64_t done = 0; done < range.size;) {
		struct uwf_reader captured = uwf_view_unedited_bytes(view, range.start + done);
		size_t size = uwf_min(captured.size, range.size - done);
		if (size)
			memcpy(buf + done, captured.data, size);
		done += size ? size : 1;
	}
	apply_edits(view, range, buf);
	return UWF_MEM_PRESENT;
}

enum uwf_mem_status uwf_snapshot_read(const struct uwf_snapshot *snapshot, uint64_t addr, void *buf,
				      size_t size)
{
	uint64_t gap_addr = 0;
	enum uwf_mem_status status =
		read_range(snapshot, (struct uwf_range){addr, size}, buf, &gap_addr);
	if (status == UWF_MEM_UNCAPTURED)
		uwf_view_note_gap(snapshot, gap_addr);
	return status;
}

static bool peek(const struct uwf_snapshot *view, struct uwf_range range, uint64_t *value_out)
{
	uint8_t bytes[UWF_WORD_SIZE];
	uint64_t gap_addr;
	if (read_range(view, range, bytes, &gap_addr) != UWF_MEM_PRESENT)
		return false;
	*value_out = uwf_le_load(bytes, range.size);
	return true;
}

bool uwf_view_peek_word(const struct uwf_snapshot *view, uint64_t addr, uint64_t *value_out)
{
	return peek(view, (struct uwf_range){addr, UWF_WORD_SIZE}, value_out);
}

bool uwf_view_original(const struct uwf_snapshot *snapshot, const struct uwf_edit *edit,
		       uint64_t *value_out)
{
	if (edit->kind != UWF_EDIT_REG)
		return edit->kind == UWF_EDIT_MEM &&
		       peek(snapshot, uwf_edit_range(edit), value_out);
	unsigned reg = (unsigned)edit->where;
	const struct uwf_regs *regs = &snapshot->delivered_regs;
	if (!uwf_regs_has(regs, reg))
		regs = &snapshot->regs;
	if (uwf_regs_has(regs, reg))
		*value_out = regs->value[reg];
	return uwf_regs_has(regs, reg);
}

uint16_t uwf_snapshot_machine(const struct uwf_snapshot *snapshot)
{
	return snapshot->arch->machine;
}

uint64_t uwf_snapshot_pc(const struct uwf_snapshot *snapshot)
{
	return snapshot->regs.value[snapshot->arch->pc_reg];
}

uint64_t uwf_snapshot_sp(const struct uwf_snapshot *snapshot)
{
	return snapshot->regs.value[snapshot->arch->sp_reg];
}

uint64_t uwf_snapshot_fp(const struct uwf_snapshot *snapshot)
{
	return snapshot->regs.value[snapshot->arch->fp_reg];
}

uint64_t uwf_snapshot_reg(const struct uwf_snapshot *snapshot, unsigned dwarf_number)
{
	return dwarf_number < snapshot->arch->dwarf_reg_count ? snapshot->regs.value[dwarf_number]
							      : 0;
}

unsigned uwf_snapshot_reg_count(const struct uwf_snapshot *snapshot)
{
	return snapshot->arch->dwarf_reg_count;
}

bool uwf_view_is_loaded(const struct uwf_snapshot *view, const struct uwf_placement *placement)
{
	return !uwf_edits_find(view->edits, UWF_EDIT_UNLOAD, placement->range.start);
}

const struct uwf_placement *uwf_view_loaded_module(const struct uwf_snapshot *view, size_t index)
{
	const struct uwf_layout *layout = view->layout;
	for (size_t i = 0; view->edits && i < view->edits->count; i++) {
		if (view->edits->items[i].kind != UWF_EDIT_UNLOAD)
			continue;
		for (size_t at = 0; at <= index && at < layout->placement_count; at++)
			index += !uwf_view_is_loaded(view, &layout->placements[at]);
		break;
	}
	return index < layout->placement_count ? &layout->placements[index] : NULL;
}

bool uwf_snapshot_module(const struct uwf_snapshot *snapshot, size_t index,
			 struct uwf_module_info *info)
{
	uwf_view_note_module_gap(snapshot, uwf_snapshot_pc(snapshot));
	const struct uwf_placement *placement = uwf_view_loaded_module(snapshot, index);
	if (!placement)
		return false;
	struct uwf_module_info full = {
		.size = info->size,
		.path = placement->path,
		.start_addr = placement->range.start,
		.end_addr = uwf_range_end(placement->range),
		.bias = placement->bias,
		.image = placement->module->image,
		.image_size = placement->module->size,
	};
	memcpy(info, &full, uwf_min(info->size, sizeof(full)));
	return true;
}

uint64_t uwf_snapshot_modules_key(const struct uwf_snapshot *snapshot)
{
	const struct uwf_layout *layout = snapshot->layout;
	uwf_view_note_module_gap(snapshot, uwf_snapshot_pc(snapshot));
	uint64_t key = snapshot->arch->machine;
	UWF_EACH(placement, layout->placements, layout->placement_count)
		key = uwf_mix(key + placement->bias, uwf_id_key(&placement->module_id));
	for (size_t i = 0; snapshot->edits && i < snapshot->edits->count; i++) {
		const struct uwf_edit *edit = &snapshot->edits->items[i];
		struct uwf_range range = uwf_edit_unmapped(edit).size ? uwf_edit_unmapped(edit)
								      : uwf_edit_range(edit);
		if (range.size && (uwf_layout_find_placement(layout, range.start) ||
				   uwf_layout_find_placement(layout, uwf_range_end(range) - 1)))
			key = uwf_mix(
				uwf_mix(key + edit->size + (uint64_t)edit->kind * 16, edit->where),
				edit->value);
	}
	return key;
}

void uwf_view_note_module_gap(const struct uwf_snapshot *view, uint64_t addr)
{
	if (view->layout->placement_count)
		return;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, addr);
	if (mapping ? mapping->flags & UWF_MAP_EXEC && *mapping->name
		    : view->layout->partial && uwf_view_is_mapped(view, addr))
		uwf_view_note_gap(view, addr);
}
