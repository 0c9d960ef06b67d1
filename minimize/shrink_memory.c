#include "corpus/digest.h"
#include "minimize/passes.h"

#include <stdlib.h>

// A failure that needs every word of a deep stack would take an attempt for each.
enum { ATTEMPTS_MAX = 2000, SLOW_ATTEMPTS_MAX = 16 };

static bool try_without(struct uwf_trials *trials, struct uwf_range hole)
{
	const struct uwf_snapshot *best = trials->best->snapshot;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(best);
	uwf_memory_deinit(&snapshot->memory);
	uwf_memory_add_except(&snapshot->memory, &best->memory, hole);
	return uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot));
}

/** Breadth first, so that the large cuts are made before the attempts run out. */
static void cut_regions(struct uwf_trials *trials)
{
	UWF_AUTO(uwf_freep) struct uwf_range *queue = NULL;
	size_t count = 0;
	for (size_t i = 0; i < trials->best->snapshot->memory.count; i++)
		*UWF_APPEND(queue, count) = trials->best->snapshot->memory.regions[i].range;
	size_t limit = uwf_trials_are_slow(trials) ? SLOW_ATTEMPTS_MAX : ATTEMPTS_MAX;
	for (size_t i = 0; i < uwf_min(count, limit); i++) {
		struct uwf_range range = queue[i];
		uint64_t middle = (range.start + range.size / 2) & ~(UWF_WORD_SIZE - 1);
		if (try_without(trials, range) || middle <= range.start)
			continue;
		*UWF_APPEND(queue, count) = uwf_range_between(middle, uwf_range_end(range));
		*UWF_APPEND(queue, count) = uwf_range_between(range.start, middle);
	}
}

static void drop_layout_memory(struct uwf_trials *trials)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	uwf_memory_deinit(&layout->memory);
	uwf_layout_seal(layout);
	uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot));
}

static void drop_xstate(struct uwf_trials *trials)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	snapshot->xstate.size = 0;
	uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot));
}

void uwf_shrink_memory(struct uwf_trials *trials)
{
	cut_regions(trials);
	drop_layout_memory(trials);
	drop_xstate(trials);
}
