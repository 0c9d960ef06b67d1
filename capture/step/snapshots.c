#include "capture/step/snapshots.h"

#include "capture/live/snapshot.h"

#include <stdlib.h>

enum {
	// libgcc starts to overwrite saved registers about a thousand instructions before it jumps.
	HELD_STEPS = 4096,
	HELD_MAX_SIZE = 256 << 20,
};

struct pc_count {
	struct uwf_id key;
	uint64_t count;
};

/** A ring, oldest first. Each step adds one at most. */
struct held {
	struct {
		struct uwf_snapshot *snapshot;
		uint64_t serial;
	} items[HELD_STEPS];
	size_t first, count;
};

void uwf_step_snapshots_deinit(struct uwf_step_snapshots *snapshots)
{
	uwf_id_set_clear(&snapshots->pcs, free);
}

static struct pc_count *count_for(struct uwf_step_snapshots *snapshots, uint64_t pc)
{
	return uwf_id_set_get(&snapshots->pcs, uwf_id_of_number(pc), sizeof(struct pc_count), NULL);
}

static void release_oldest(struct uwf_step_snapshots *snapshots, const struct uwf_track *track)
{
	struct held *held = track->watched;
	struct uwf_snapshot *snapshot = held->items[held->first].snapshot;
	held->first = (held->first + 1) % HELD_STEPS;
	held->count--;
	snapshots->held_count--;
	snapshots->held_size -= uwf_memory_size(&snapshot->memory);
	snapshots->keep(snapshots->context, snapshot, track->thread->pid, track->thread->tid);
}

static void release_older(struct uwf_step_snapshots *snapshots, const struct uwf_track *track,
			  uint64_t age)
{
	const struct held *held = track->watched;
	while (held && held->count &&
	       track->shadow.step_count - held->items[held->first].serial >= age)
		release_oldest(snapshots, track);
}

static void doubt_since(struct held *held, uint64_t serial)
{
	for (size_t i = held ? held->count : 0; i-- > 0;) {
		size_t index = (held->first + i) % HELD_STEPS;
		if (held->items[index].serial < serial)
			return;
		held->items[index].snapshot->true_frame_count = 0;
	}
}

static void hold(struct uwf_step_snapshots *snapshots, struct uwf_track *track,
		 struct uwf_snapshot *snapshot)
{
	if (!track->watched)
		track->watched = uwf_alloc(1, sizeof(struct held));
	struct held *held = track->watched;
	size_t index = (held->first + held->count++) % HELD_STEPS;
	held->items[index].snapshot = snapshot;
	held->items[index].serial = track->shadow.step_count;
	snapshots->held_count++;
	snapshots->held_size += uwf_memory_size(&snapshot->memory);
}

static void arrive(void *context, struct uwf_track *track)
{
	struct uwf_step_snapshots *snapshots = context;
	release_older(snapshots, track, HELD_STEPS);
	struct pc_count *seen = count_for(snapshots, track->cpu.at.pc);
	// Over the memory limit, skip this snapshot. The pc can be taken on a later visit.
	bool wanted = seen->count < snapshots->per_pc_max && snapshots->held_size < HELD_MAX_SIZE;
	struct uwf_snapshot *snapshot =
		wanted ? snapshots->take(snapshots->context, track->thread) : NULL;
	if (snapshot) {
		struct uwf_process process = uwf_live_process(track->thread->tid);
		uwf_shadow_tell(&track->shadow, &process, snapshot);
		seen->count++;
		hold(snapshots, track, snapshot);
	}
	// Release them before a system call, which may block. No stack switch contains one.
	if (track->instruction.kind == UWF_INSTRUCTION_SYSCALL && !track->cpu.asks_sigreturn)
		release_older(snapshots, track, 0);
}

static void retire(void *context, struct uwf_track *track, const struct uwf_step *step)
{
	(void)context;
	// A redirected sigreturn was already handled when the signal frame changed.
	if (step->switches && step->instruction.kind != UWF_INSTRUCTION_SYSCALL)
		doubt_since(track->watched, step->left_serial);
}

static void leave(void *context, struct uwf_track *track)
{
	const struct uwf_shadow *shadow = &track->shadow;
	// How the innermost function would have ended is not known.
	if (shadow->count)
		doubt_since(track->watched, shadow->frames[shadow->count - 1].serial);
	release_older(context, track, 0);
	free(UWF_TAKE(track->watched));
}

struct uwf_watcher uwf_step_snapshots_watcher(struct uwf_step_snapshots *snapshots)
{
	return (struct uwf_watcher){snapshots, arrive, retire, leave, .follows_goroutines = true};
}
