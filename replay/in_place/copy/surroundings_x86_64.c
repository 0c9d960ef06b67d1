#include "replay/in_place/copy/surroundings.h"

#include "core/arch/arch_x86_64.h"
#include "core/runtime/loader.h"
#include "corpus/elf/symbols.h"
#include "verdict/safe_calls.h"

#include <link.h>

bool uwf_surroundings_block(const struct uwf_handler_run *run, uint64_t addr)
{
	const struct uwf_symbol *symbol =
		run->held_locks ? uwf_locate(run->copy->snapshot->layout, addr).symbol : NULL;
	for (enum uwf_lock lock = 0; symbol && lock < UWF_LOCK_COUNT; lock++)
		// No signal arrives inside a lock that is only taken with that signal blocked.
		if (run->held_locks >> lock & 1 && uwf_call_takes_lock(symbol->name, lock))
			return lock != UWF_LOCK_TARGET || !run->blocks_own_signal;
	return false;
}

static void hold_locks(struct uwf_handler_run *run)
{
	for (unsigned lock = 0; lock < UWF_LOCK_COUNT; lock++) {
		const struct uwf_edit *edit =
			uwf_edits_find(run->seen.view->edits, UWF_EDIT_LOCK, lock);
		run->held_locks |= (unsigned)(edit && edit->value) << lock;
	}
	// In quick runs, a trap stays lifted once it has been hit.
	UWF_EACH(trap, run->copy->traps.items, run->held_locks ? run->copy->traps.count : 0)
		if (trap->lifted && uwf_surroundings_block(run, trap->range.start))
			uwf_trap_lift(trap, run->sandbox, false);
}

static bool get(struct uwf_pages *pages, uint64_t addr, void *buf, size_t size)
{
	return uwf_pages_read(pages, addr, buf, size) == UWF_MEM_PRESENT;
}

static bool put(struct uwf_pages *pages, uint64_t addr, uint64_t value, size_t size)
{
	return uwf_pages_write(pages, addr, &value, size, false) == UWF_MEM_PRESENT;
}

/** As dlclose() does. Unwinders learn from the count that their caches are stale. */
static bool unlist(struct uwf_pages *pages, const struct uwf_loader *loader,
		   const struct uwf_unloadable *library)
{
	struct link_map map;
	uint32_t count;
	if (!get(pages, library->map_addr, &map, sizeof(map)) ||
	    !get(pages, loader->count_addr, &count, sizeof(count)))
		return false;
	uint64_t next = (uint64_t)map.l_next, previous = (uint64_t)map.l_prev;
	bool is_done =
		put(pages, loader->count_addr, count - 1, sizeof(count)) &&
		put(pages, previous + offsetof(struct link_map, l_next), next, UWF_WORD_SIZE) &&
		(!next ||
		 put(pages, next + offsetof(struct link_map, l_prev), previous, UWF_WORD_SIZE));
	// An entry whose end is its start matches no address.
	UWF_EACH(addr, library->lookup_addrs, UWF_LOOKUP_TABLE_COUNT)
		is_done &= !*addr ||
			   put(pages, *addr + UWF_WORD_SIZE, library->start_addr, UWF_WORD_SIZE);
	return is_done;
}

static bool take_away(struct uwf_copy *copy, const struct uwf_edit *edit)
{
	struct uwf_range range = uwf_edit_unmapped(edit);
	const struct uwf_placement *placement =
		uwf_layout_find_placement(copy->snapshot->layout, range.start);
	struct uwf_loader loader;
	uwf_loader_find(copy->snapshot, &loader);
	const struct uwf_unloadable *library = uwf_loader_find_library(&loader, placement);
	// With only a part gone, the handler could run the library's code, and fail in there.
	if (!library || range.size != uwf_range_pages(placement->range).size ||
	    range.start != placement->range.start ||
	    (edit->kind == UWF_EDIT_UNLOAD && !unlist(&copy->pages, &loader, library)))
		return false;
	uwf_pages_unmap(&copy->pages, range);
	return true;
}

void uwf_surroundings_arrange(struct uwf_handler_run *run)
{
	const struct uwf_edits *edits = run->seen.view->edits;
	hold_locks(run);
	UWF_EACH(edit, edits->items, edits->count)
		if (uwf_edit_unmapped(edit).size && !take_away(run->copy, edit))
			uwf_run_end(run, UWF_RUN_UNTESTABLE,
				    "the program could not unload that library");
}

bool uwf_surroundings_are_needed(const struct uwf_handler_run *run, struct uwf_fault fault)
{
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(run->copy->snapshot->layout, fault.addr);
	return fault.has_addr && mapping && uwf_edits_unmap(run->seen.view->edits, fault.addr) &&
	       (mapping->flags & UWF_MAP_WRITE ||
		uwf_edits_unmap(run->seen.view->edits, uwf_run_reg(run, UWF_RIP)));
}
