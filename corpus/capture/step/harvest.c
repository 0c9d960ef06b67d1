#include "corpus/capture/step/harvest.h"

#include "corpus/capture/live.h"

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

void uwf_harvest_deinit(struct uwf_harvest *harvest)
{
	uwf_id_set_clear(&harvest->pcs, free);
}

static struct pc_count *count_for(struct uwf_harvest *harvest, uint64_t pc)
{
	struct pc_count wanted = {0};
	uwf_le_store(wanted.key.bytes, pc, sizeof(pc));
	struct pc_count *found = uwf_id_set_find(&harvest->pcs, &wanted.key);
	if (!found)
		uwf_id_set_add(&harvest->pcs, found = uwf_alloc_copy(&wanted, sizeof(wanted)));
	return found;
}

static void release_oldest(struct uwf_harvest *harvest, const struct uwf_track *track)
{
	struct held *held = track->watched;
	struct uwf_snapshot *snapshot = held->items[held->first].snapshot;
	held->first = (held->first + 1) % HELD_STEPS;
	held->count--;
	harvest->held_count--;
	harvest->held_size -= uwf_memory_size(&snapshot->memory);
	harvest->keep(harvest->context, snapshot, track->thread->pid, track->thread->tid);
}

static void release_older(struct uwf_harvest *harvest, const struct uwf_track *track, uint64_t age)
{
	const struct held *held = track->watched;
	while (held && held->count &&
	       track->shadow.step_count - held->items[held->first].serial >= age)
		release_oldest(harvest, track);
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

static void hold(struct uwf_harvest *harvest, struct uwf_track *track,
		 struct uwf_snapshot *snapshot)
{
	if (!track->watched)
		track->watched = uwf_alloc(1, sizeof(struct held));
	struct held *held = track->watched;
	size_t index = (held->first + held->count++) % HELD_STEPS;
	held->items[index].snapshot = snapshot;
	held->items[index].serial = track->shadow.step_count;
	harvest->held_count++;
	harvest->held_size += uwf_memory_size(&snapshot->memory);
}

static void arrive(void *context, struct uwf_track *track)
{
	struct uwf_harvest *harvest = context;
	release_older(harvest, track, HELD_STEPS);
	struct pc_count *seen = count_for(harvest, track->cpu.at.pc);
	// Past the limit on memory, a pc has to wait for its next turn.
	bool wanted = seen->count < harvest->per_pc_max && harvest->held_size < HELD_MAX_SIZE;
	struct uwf_snapshot *snapshot =
		wanted ? harvest->take(harvest->context, track->thread) : NULL;
	if (snapshot) {
		struct uwf_process process = uwf_live_process(track->thread);
		uwf_shadow_tell(&track->shadow, &process, snapshot);
		seen->count++;
		hold(harvest, track, snapshot);
	}
	// A system call may block for ever, and no switch has one in its middle.
	if (track->instruction.kind == UWF_INSTRUCTION_SYSCALL && !track->cpu.asks_sigreturn)
		release_older(harvest, track, 0);
}

static void retire(void *context, struct uwf_track *track, const struct uwf_step *step)
{
	(void)context;
	// A handler that redirects its sigreturn was seen to, when it changed the signal frame.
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

struct uwf_watcher uwf_harvest_watcher(struct uwf_harvest *harvest)
{
	return (struct uwf_watcher){harvest, arrive, retire, leave};
}
