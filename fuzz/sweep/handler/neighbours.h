/**
 * Judges walks that have no true stack by those at the instructions around them. While a thread is
 * stepped and its sp stays at or below one value, the frames above that cannot change. So if a walk
 * from there reaches the thread's root, a shorter one in that stretch that lacks the root is wrong.
 */
#pragma once

#include "core/result.h"

/** A walk that lacks the root, which no other has yet shown to be on the stack. */
struct uwf_short_walk {
	uint64_t highest_sp;
	size_t frame_count;
	/** The caller's. It is given back in `on_settled`. */
	void *item;
};

/** For one thread. Set the first two members, and leave the rest zero. */
struct uwf_neighbours {
	/** @root is NULL if the walk cannot be judged. */
	void (*on_settled)(void *context, void *item, const uint64_t *root);
	void *context;

	/** The frame in which most recent walks have ended, and by what margin. */
	uint64_t root;
	unsigned root_score;
	uint64_t sp;
	/** Walks that reached the root from frames that are still there, outermost first. */
	struct uwf_rooted_walk {
		uint64_t sp;
		size_t frame_count;
	} * rooted;
	size_t rooted_count;
	struct uwf_short_walk *waiting;
	size_t waiting_count;
};

void uwf_neighbours_deinit(struct uwf_neighbours *neighbours);

/** Call it at every stop. Unless the thread @was_stepped there, it may have done anything. */
void uwf_neighbours_move(struct uwf_neighbours *neighbours, uint64_t sp, bool was_stepped);

enum uwf_root_check {
	/** The thread's root is not known yet. */
	UWF_ROOT_UNKNOWN,
	UWF_ROOT_REACHED,
	/** Follow this with uwf_neighbours_settle(). */
	UWF_ROOT_LACKING,
};

/** For a whole walk at the thread's instruction. */
enum uwf_root_check uwf_neighbours_note(struct uwf_neighbours *neighbours,
					const struct uwf_result *walk);
/** Passes @item to `on_settled`, now or once a later walk has told. */
void uwf_neighbours_settle(struct uwf_neighbours *neighbours, const struct uwf_result *walk,
			   void *item);

/** Whether a walk at this instruction could settle one that is waiting. */
bool uwf_neighbours_await_walk(const struct uwf_neighbours *neighbours);
