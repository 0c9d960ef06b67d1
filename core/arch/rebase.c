#include "core/arch/rebase.h"

#include "base/random.h"

#include <signal.h>
#include <stdlib.h>

#define ZONE_UNIT (UINT64_C(1) << 32)
// How far outside a mapping a pointer may be, and still be meant for it.
#define MARGIN (UINT64_C(64) << 20)
// What lies below this stays: executables that cannot move, and nearly every number.
#define MOVABLE_ADDR (UINT64_C(0x50) << 32)
// Far from qemu's own memory and its guest's. The digits make it unlike a number that a stack
// holds.
#define FIRST_MOVED_ADDR (UINT64_C(0x13c7) << 32)
#define ADDR_MASK ((UINT64_C(1) << 48) - 1)
// It is set in the kernel's addresses, and in small negative numbers.
#define KERNEL_BIT (UINT64_C(1) << 55)

static void want(struct uwf_rebase *rebase, struct uwf_range range)
{
	if (!uwf_range_is_valid(range) || uwf_range_end(range) > ADDR_MASK + 1)
		return;
	UWF_APPEND(rebase->zones, rebase->count)->range =
		uwf_range_between((range.start - uwf_min(range.start, MARGIN)) & -ZONE_UNIT,
				  (uwf_range_end(range) + MARGIN + ZONE_UNIT - 1) & -ZONE_UNIT);
}

static void want_memory(struct uwf_rebase *rebase, const struct uwf_memory *memory)
{
	UWF_EACH(region, memory->regions, memory->count)
		want(rebase, region->range);
}

static void join_zones(struct uwf_rebase *rebase)
{
	UWF_SORT(rebase->zones, rebase->count, uwf_range_compare);
	size_t count = 0;
	UWF_EACH(zone, rebase->zones, rebase->count) {
		struct uwf_range range = zone->range;
		struct uwf_range *last = count ? &rebase->zones[count - 1].range : NULL;
		if (last && range.start <= uwf_range_end(*last))
			last->size = uwf_max(last->size, uwf_range_end(range) - last->start);
		else
			rebase->zones[count++].range = range;
	}
	rebase->count = count;
}

void uwf_rebase_init(struct uwf_rebase *rebase, const struct uwf_snapshot *snapshot,
		     uint64_t own_addr)
{
	const struct uwf_layout *layout = snapshot->layout;
	UWF_AUTO(uwf_rebase_deinit) struct uwf_rebase all = {0};
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		want(&all, mapping->range);
	UWF_EACH(placement, layout->placements, layout->placement_count)
		want(&all, placement->range);
	want_memory(&all, &layout->memory);
	want_memory(&all, &snapshot->memory);
	want(&all, layout->stack_growth);
	want(&all, (struct uwf_range){uwf_snapshot_sp(snapshot), 1});
	want(&all, (struct uwf_range){own_addr, 1});
	join_zones(&all);
	*rebase = (struct uwf_rebase){0};
	uint64_t addr = FIRST_MOVED_ADDR;
	UWF_EACH(zone, all.zones, all.count) {
		struct uwf_range range = zone->range;
		if (uwf_range_end(range) <= MOVABLE_ADDR)
			continue;
		*UWF_APPEND(rebase->zones, rebase->count) = (struct uwf_zone){range, addr};
		addr += range.size + ZONE_UNIT;
	}
}

void uwf_rebase_deinit(struct uwf_rebase *rebase)
{
	free(rebase->zones);
}

uint64_t uwf_rebase_forth(const struct uwf_rebase *rebase, uint64_t value)
{
	const struct uwf_zone *zone = value & KERNEL_BIT
					      ? NULL
					      : uwf_range_find(rebase->zones, rebase->count,
							       sizeof(*zone), value & ADDR_MASK);
	return zone ? value - zone->range.start + zone->moved_addr : value;
}

uint64_t uwf_rebase_back(const struct uwf_rebase *rebase, uint64_t value)
{
	for (size_t i = 0; !(value & KERNEL_BIT) && i < rebase->count; i++) {
		const struct uwf_zone *zone = &rebase->zones[i];
		if ((value & ADDR_MASK) - zone->moved_addr < zone->range.size)
			return value - zone->moved_addr + zone->range.start;
	}
	return value;
}

static void move(const struct uwf_rebase *rebase, uint64_t *value)
{
	*value = uwf_rebase_forth(rebase, *value);
}

static void move_word(const struct uwf_rebase *rebase, uint8_t *word)
{
	uwf_le_store(word, uwf_rebase_forth(rebase, uwf_le_load(word, UWF_WORD_SIZE)),
		     UWF_WORD_SIZE);
}

/** @memory owns its bytes. Module files are skipped, since they hold no process addresses. */
static void move_memory(const struct uwf_rebase *rebase, const struct uwf_layout *recorded,
			struct uwf_memory *memory)
{
	UWF_EACH(region, memory->regions, memory->count) {
		bool is_file = uwf_layout_backing(
			recorded, uwf_layout_find_mapping(recorded, region->range.start));
		for (uint64_t off = -region->range.start % UWF_WORD_SIZE;
		     !is_file && off + UWF_WORD_SIZE <= region->range.size; off += UWF_WORD_SIZE)
			move_word(rebase, (uint8_t *)region->bytes + off);
		move(rebase, &region->range.start);
	}
}

struct uwf_id uwf_rebase_layout_id(const struct uwf_rebase *rebase, const struct uwf_layout *layout)
{
	struct uwf_id id = layout->id;
	uint64_t key = uwf_mix(uwf_le_load(id.bytes, sizeof(key)), rebase->count);
	UWF_EACH(zone, rebase->zones, rebase->count)
		key = uwf_mix(key + zone->range.start, zone->range.size);
	uwf_le_store(id.bytes, key, sizeof(key));
	return id;
}

static void move_placement(const struct uwf_rebase *rebase, struct uwf_placement *placement)
{
	placement->bias +=
		uwf_rebase_forth(rebase, placement->range.start) - placement->range.start;
	move(rebase, &placement->range.start);
	move(rebase, &placement->phdr_addr);
	move(rebase, &placement->eh_frame_hdr_addr);
	move(rebase, &placement->eh_frame_addr);
}

struct uwf_layout *uwf_rebase_layout(const struct uwf_rebase *rebase,
				     const struct uwf_layout *layout)
{
	struct uwf_layout *moved = uwf_layout_clone(layout);
	moved->id = uwf_rebase_layout_id(rebase, layout);
	move(rebase, &moved->stack_growth.start);
	UWF_EACH(mapping, moved->mappings, moved->mapping_count)
		move(rebase, &mapping->range.start);
	UWF_EACH(placement, moved->placements, moved->placement_count)
		move_placement(rebase, placement);
	move_memory(rebase, layout, &moved->memory);
	return moved;
}

struct uwf_snapshot *uwf_rebase_snapshot(const struct uwf_rebase *rebase,
					 const struct uwf_snapshot *snapshot,
					 struct uwf_layout *layout)
{
	struct uwf_snapshot *moved = uwf_snapshot_clone(snapshot);
	uwf_layout_unref(moved->layout);
	moved->layout = uwf_layout_ref(layout);
	move_memory(rebase, snapshot->layout, &moved->memory);
	for (unsigned reg = 0; reg < moved->arch->reg_count; reg++) {
		move(rebase, &moved->regs.value[reg]);
		move(rebase, &moved->delivered_regs.value[reg]);
	}
	move_word(rebase, moved->siginfo + offsetof(siginfo_t, si_addr));
	move(rebase, &moved->signal_stack.start);
	UWF_EACH(true_frame, moved->true_frames, moved->true_frame_count) {
		move(rebase, &true_frame->pc);
		move(rebase, &true_frame->sp);
	}
	return moved;
}

static bool sets_pointer(const struct uwf_layout *layout, const struct uwf_edit *edit)
{
	if (edit->kind != UWF_EDIT_MEM)
		return edit->kind == UWF_EDIT_REG || edit->kind == UWF_EDIT_ARGUMENT;
	return edit->size == UWF_WORD_SIZE &&
	       !uwf_layout_backing(layout, uwf_layout_find_mapping(layout, edit->where));
}

void uwf_rebase_edits(const struct uwf_rebase *rebase, const struct uwf_layout *layout,
		      const struct uwf_edits *edits, struct uwf_edits *moved_out)
{
	moved_out->count = edits->count;
	for (size_t i = 0; i < edits->count; i++) {
		struct uwf_edit edit = edits->items[i];
		if (sets_pointer(layout, &edit))
			move(rebase, &edit.value);
		if (uwf_edit_range(&edit).size || uwf_edit_unmapped(&edit).size)
			move(rebase, &edit.where);
		moved_out->items[i] = edit;
	}
}
