#include "corpus/digest.h"
#include "minimize/passes.h"

static bool try_without(struct uwf_trials *trials, struct uwf_range hole)
{
	const struct uwf_snapshot *best = trials->best->snapshot;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(best);
	uwf_memory_deinit(&snapshot->memory);
	uwf_memory_add_except(&snapshot->memory, &best->memory, hole);
	return uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot));
}

static bool try_layout_without(struct uwf_trials *trials, struct uwf_range hole)
{
	const struct uwf_snapshot *best = trials->best->snapshot;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(best);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	uwf_memory_deinit(&layout->memory);
	uwf_memory_add_except(&layout->memory, &best->layout->memory, hole);
	uwf_layout_seal(layout);
	return uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot));
}

static void drop_xstate(struct uwf_trials *trials)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(trials->best->snapshot);
	snapshot->xstate.size = 0;
	uwf_trials_try(trials, uwf_trials_with_snapshot(trials, snapshot));
}

void uwf_shrink_memory(struct uwf_trials *trials)
{
	uwf_trials_bisect_memory(trials, &trials->best->snapshot->memory, try_without);
	if (!try_layout_without(trials, (struct uwf_range){0, UINT64_MAX}) && trials->exact)
		uwf_trials_bisect_memory(trials, &trials->best->snapshot->layout->memory,
					 try_layout_without);
	drop_xstate(trials);
}
