#include "fuzz/sweep/handler/neighbours.h"

#include <stdlib.h>

enum {
	// A walker may end in a false frame now and then, but not in the same one for long.
	SURE_SCORE = 8,
	SCORE_MAX = 64,
	WAITING_MAX = 256,
	// If one instruction moves sp further, it may be to another stack.
	STEP_MAX_SIZE = 16 << 10,
};

static void forget(struct uwf_neighbours *neighbours)
{
	neighbours->rooted_count = 0;
	while (neighbours->waiting_count)
		neighbours->on_settled(neighbours->context,
				       neighbours->waiting[--neighbours->waiting_count].item, NULL);
}

void uwf_neighbours_deinit(struct uwf_neighbours *neighbours)
{
	forget(neighbours);
	free(neighbours->rooted);
	free(neighbours->waiting);
}

void uwf_neighbours_move(struct uwf_neighbours *neighbours, uint64_t sp, bool was_stepped)
{
	if (!was_stepped || sp - neighbours->sp + STEP_MAX_SIZE > UINT64_C(2) * STEP_MAX_SIZE)
		forget(neighbours);
	neighbours->sp = sp;
	while (neighbours->rooted_count && neighbours->rooted[neighbours->rooted_count - 1].sp < sp)
		neighbours->rooted_count--;
	UWF_EACH(walk, neighbours->waiting, neighbours->waiting_count)
		walk->highest_sp = uwf_max(walk->highest_sp, sp);
}

static bool has_longer_neighbour(const struct uwf_neighbours *neighbours, size_t frame_count)
{
	return UWF_FIND(item, neighbours->rooted, neighbours->rooted_count,
			item->frame_count > frame_count);
}

static void note_rooted(struct uwf_neighbours *neighbours, size_t frame_count)
{
	if (neighbours->rooted_count &&
	    neighbours->rooted[neighbours->rooted_count - 1].sp == neighbours->sp)
		neighbours->rooted_count--;
	*UWF_APPEND(neighbours->rooted, neighbours->rooted_count) =
		(struct uwf_rooted_walk){neighbours->sp, frame_count};
	size_t kept_count = 0;
	UWF_EACH(walk, neighbours->waiting, neighbours->waiting_count) {
		if (walk->highest_sp > neighbours->sp)
			neighbours->waiting[kept_count++] = *walk;
		else
			neighbours->on_settled(neighbours->context, walk->item,
					       walk->frame_count < frame_count ? &neighbours->root
									       : NULL);
	}
	neighbours->waiting_count = kept_count;
}

static void vote(struct uwf_neighbours *neighbours, uint64_t last)
{
	if (last != neighbours->root && neighbours->root_score) {
		neighbours->root_score--;
		return;
	}
	if (last != neighbours->root)
		forget(neighbours);
	neighbours->root = last;
	neighbours->root_score += neighbours->root_score < SCORE_MAX;
}

enum uwf_root_check uwf_neighbours_note(struct uwf_neighbours *neighbours,
					const struct uwf_result *walk)
{
	// The first pc is the instruction itself, which is no root.
	size_t count = walk->frame_count;
	bool has_caller = count > (walk->has_ids ? 0 : 1);
	bool has_root = UWF_FIND(frame, walk->frames, count, frame->pc == neighbours->root);
	if (has_caller && (has_root || !has_longer_neighbour(neighbours, count)))
		vote(neighbours, walk->frames[count - 1].pc);
	if (neighbours->root_score < SURE_SCORE)
		return UWF_ROOT_UNKNOWN;
	if (!has_root)
		return UWF_ROOT_LACKING;
	if (has_caller)
		note_rooted(neighbours, count);
	return UWF_ROOT_REACHED;
}

void uwf_neighbours_settle(struct uwf_neighbours *neighbours, const struct uwf_result *walk,
			   void *item)
{
	// One that is no shorter than its neighbours may have met a depth limit.
	if (has_longer_neighbour(neighbours, walk->frame_count))
		neighbours->on_settled(neighbours->context, item, &neighbours->root);
	else if (neighbours->waiting_count == WAITING_MAX)
		neighbours->on_settled(neighbours->context, item, NULL);
	else
		*UWF_APPEND(neighbours->waiting, neighbours->waiting_count) =
			(struct uwf_short_walk){neighbours->sp, walk->frame_count, item};
}

bool uwf_neighbours_await_walk(const struct uwf_neighbours *neighbours)
{
	return UWF_FIND(item, neighbours->waiting, neighbours->waiting_count,
			item->highest_sp == neighbours->sp);
}
