#include "replay/in_place/copy/copy.h"

#include "base/random.h"
#include "process/ptrace/traced_sandbox.h"

#include <stdlib.h>
#include <string.h>

enum { SLOTS_MAX = 4096 };

static struct uwf_error *protect(struct uwf_copy *copy)
{
	bool is_sealed = false;
	struct uwf_error *err = uwf_pages_protect(&copy->pages, &is_sealed);
	UWF_TRY(uwf_error_first(UWF_TAKE(copy->sandbox->err), err));
	if (!is_sealed)
		return NULL;
	copy->sealed = UWF_TAKE(copy->sandbox);
	uwf_pages_fetch_from(&copy->pages, copy->sealed);
	UWF_TRY(uwf_traced_create_empty(copy->sealed->stubs_addr, &copy->sandbox));
	copy->pages.sandbox = copy->sandbox;
	copy->pages.on_demand = true;
	return NULL;
}

struct uwf_error *uwf_copy_create(struct uwf_sandbox *sandbox, bool on_demand,
				  struct uwf_snapshot *snapshot, const char *allowed_calls,
				  struct uwf_unsafe_functions *cache, struct uwf_copy **copy_out)
{
	UWF_AUTO(uwf_copy_destroyp) struct uwf_copy *copy = uwf_alloc(1, sizeof(*copy));
	copy->sandbox = sandbox;
	copy->pages = (struct uwf_pages){
		.sandbox = sandbox, .traps = &copy->traps, .on_demand = on_demand};
	uwf_copy_rebind(copy, snapshot);
	copy->walkers = copy->entry.walkers;
	uwf_traps_init(&copy->traps, snapshot->layout, allowed_calls, cache);
	if (!on_demand)
		UWF_TRY(protect(copy));
	*copy_out = UWF_TAKE(copy);
	return NULL;
}

void uwf_copy_destroy(struct uwf_copy *copy)
{
	if (!copy)
		return;
	uwf_sandbox_destroy(copy->sandbox);
	uwf_sandbox_destroy(copy->sealed);
	uwf_snapshot_unref(copy->snapshot);
	uwf_traps_deinit(&copy->traps);
	uwf_pages_deinit(&copy->pages);
	uwf_handler_start_deinit(&copy->start);
	uwf_bytes_deinit(&copy->frame_after);
	free(copy->slots);
	free(copy);
}

void uwf_copy_rebind(struct uwf_copy *copy, struct uwf_snapshot *snapshot)
{
	if (snapshot == copy->snapshot)
		return;
	copy->layout_count += !copy->snapshot || copy->snapshot->layout != snapshot->layout;
	uwf_snapshot_unref(copy->snapshot);
	copy->pages.snapshot = copy->snapshot = uwf_snapshot_ref(snapshot);
	uwf_handler_entry_find(snapshot, &copy->entry);
}

static int compare_slots(const void *left, const void *right)
{
	const struct uwf_return_slot *first = left, *second = right;
	int order = uwf_order(first->value, second->value);
	return order ? order : uwf_order(first->addr, second->addr);
}

static void find_slots(struct uwf_copy *copy)
{
	const struct uwf_snapshot *snapshot = copy->snapshot;
	uint64_t sp = uwf_snapshot_sp(snapshot) & -UWF_WORD_SIZE;
	const struct uwf_region *region = uwf_memory_find(&snapshot->memory, sp);
	*UWF_APPEND(copy->slots, copy->slot_count) =
		(struct uwf_return_slot){uwf_snapshot_pc(snapshot), sp - UWF_WORD_SIZE};
	for (uint64_t addr = sp; region && uwf_range_covers(region->range, addr, UWF_WORD_SIZE) &&
				 copy->slot_count < SLOTS_MAX;
	     addr += UWF_WORD_SIZE) {
		uint64_t value =
			uwf_le_load(region->bytes + (addr - region->range.start), UWF_WORD_SIZE);
		if (uwf_pages_flags(&copy->pages, value) & UWF_MAP_EXEC)
			*UWF_APPEND(copy->slots, copy->slot_count) =
				(struct uwf_return_slot){value, addr};
	}
	UWF_SORT(copy->slots, copy->slot_count, compare_slots);
}

/** Marks the innermost slot that holds @value, or one more, as some unwinders store it. */
static void mark_slot(const struct uwf_copy *copy, uint64_t value, bool *seen)
{
	size_t low = UWF_LOWER_BOUND(i, copy->slot_count, copy->slots[i].value < value);
	if (low < copy->slot_count && copy->slots[low].value - value <= 1)
		seen[low] = true;
}

static int compare_frames(const void *left, const void *right)
{
	return uwf_order(((const struct uwf_frame *)left)->sp,
			 ((const struct uwf_frame *)right)->sp);
}

size_t uwf_copy_survey(struct uwf_copy *copy, uint64_t *digest_out, struct uwf_frame *frames,
		       size_t max_count)
{
	if (!copy->slots)
		find_slots(copy);
	bool seen[SLOTS_MAX];
	memset(seen, 0, copy->slot_count);
	uint64_t digest = 0;
	for (size_t i = 0; i < copy->pages.hot_count; i++) {
		const struct uwf_hot_page *hot = copy->pages.hot[i];
		if (!hot->is_changed)
			continue;
		for (size_t off = 0; off < UWF_PAGE_SIZE; off += UWF_WORD_SIZE) {
			uint64_t word;
			if (memcmp(hot->now + off, hot->before + off, sizeof(word)) == 0)
				continue;
			memcpy(&word, hot->now + off, sizeof(word));
			// A sum does not depend on the order in which the pages became hot.
			digest += uwf_mix(uwf_mix(hot->addr, off), word);
			mark_slot(copy, word, seen);
		}
	}
	size_t count = 0;
	for (size_t i = 0; i < copy->slot_count && count < max_count; i++)
		if (seen[i])
			frames[count++] = (struct uwf_frame){copy->slots[i].value,
							     copy->slots[i].addr + UWF_WORD_SIZE};
	UWF_SORT(frames, count, compare_frames);
	*digest_out = digest;
	return count;
}
