#include "minimize/passes.h"
#include "replay/in_place/backend.h"

#include <stdlib.h>

// An attempt loads and restores each page, so the attempts at finer cuts share this many.
enum { PAGE_BUDGET = 8192, LEAST_CUT_COUNT = 16 };

static void keep_memory(struct uwf_reducer *reducer, const struct uwf_touched_pages *pages)
{
	const struct uwf_memory *whole = &reducer->best->snapshot->memory;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	uwf_memory_deinit(&snapshot->memory);
	UWF_EACH(addr, pages->addrs, pages->count) {
		UWF_EACH(region, whole->regions, whole->count) {
			struct uwf_range part = uwf_range_overlap(
				region->range, (struct uwf_range){*addr, UWF_PAGE_SIZE});
			if (part.size)
				uwf_memory_add(&snapshot->memory, part,
					       region->bytes + (part.start - region->range.start));
		}
	}
	uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, snapshot));
}

bool uwf_shrink_to_touched(struct uwf_reducer *reducer)
{
	if (reducer->err || !uwf_target_runs_recorded_code(uwf_runner_spec(reducer->runner)->name))
		return false;
	struct uwf_touched_pages pages = {0};
	reducer->err = uwf_in_place_find_touched(reducer->runner, reducer->best, &pages);
	if (pages.count) {
		keep_memory(reducer, &pages);
		uwf_shrink_modules_from(reducer, pages.addrs, pages.count);
		reducer->cuts_max = uwf_max(PAGE_BUDGET / pages.count, LEAST_CUT_COUNT);
	}
	free(pages.addrs);
	return pages.count;
}
