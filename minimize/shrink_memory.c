#include "corpus/digest.h"
#include "minimize/passes.h"

static bool try_without(struct uwf_reducer *reducer, struct uwf_range hole)
{
	const struct uwf_snapshot *best = reducer->best->snapshot;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(best);
	uwf_memory_deinit(&snapshot->memory);
	uwf_memory_add_except(&snapshot->memory, &best->memory, hole);
	return uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, snapshot));
}

static bool try_layout_without(struct uwf_reducer *reducer, struct uwf_range hole)
{
	const struct uwf_snapshot *best = reducer->best->snapshot;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(best);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	uwf_memory_deinit(&layout->memory);
	uwf_memory_add_except(&layout->memory, &best->layout->memory, hole);
	uwf_layout_seal(layout);
	return uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, snapshot));
}

static void drop_xstate(struct uwf_reducer *reducer)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(reducer->best->snapshot);
	snapshot->xstate.size = 0;
	uwf_reducer_try(reducer, uwf_reducer_with_snapshot(reducer, snapshot));
}

void uwf_shrink_memory(struct uwf_reducer *reducer)
{
	uwf_reducer_bisect_memory(reducer, &reducer->best->snapshot->memory, try_without);
	if (!try_layout_without(reducer, (struct uwf_range){0, UINT64_MAX}) && reducer->exact)
		uwf_reducer_bisect_memory(reducer, &reducer->best->snapshot->layout->memory,
					  try_layout_without);
	drop_xstate(reducer);
}
