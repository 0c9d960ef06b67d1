#include "replay/worker/frames.h"

#include "core/view.h"
#include "replay/worker/current.h"

enum {
	// Frames that need no memory, such as leaves that keep their return address in a register.
	SLACK_COUNT = 64,
	// A target that gives up within this many frames has a depth limit, and does not loop.
	PATIENT_COUNT = 1 << 16,
	SHOWN_COUNT = 64,
	BEAT_INTERVAL = 1024,
};

static struct {
	size_t limit;
	/** Brent's method: each frame is compared with the last one at a power of two. */
	struct uwf_frame anchor;
	/** How many frames there were when one first came again, or 0. */
	size_t repeated_at;
} walk;

void uwf_frames_reset(void)
{
	// A walk that advances takes at least a word of stack for each frame.
	walk.limit = uwf_memory_size(&uwf_current.view.memory) / UWF_WORD_SIZE + SLACK_COUNT +
		     (uwf_current.patient ? PATIENT_COUNT : 0);
	walk.anchor = (struct uwf_frame){0};
	walk.repeated_at = 0;
}

size_t uwf_frames_before_repeating(void)
{
	return walk.repeated_at ? walk.repeated_at : SHOWN_COUNT;
}

void uwf_walk_give_up(void)
{
	uwf_current.outcome.gave_up = true;
}

bool uwf_frame_report(uint64_t pc, uint64_t sp)
{
	struct uwf_outcome *outcome = &uwf_current.outcome;
	if (!uwf_current.armed)
		return true;
	if (outcome->verdict == UWF_VERDICT_LOOP)
		UWF_ABANDON_CALLER(UWF_VERDICT_LOOP, outcome->detail);
	size_t count = ++outcome->frame_count;
	if (count <= UWF_FRAMES_MAX)
		outcome->frames[count - 1] = (struct uwf_frame){pc, sp};
	// An unwinder that finds no module there guesses, and what follows proves nothing.
	const struct uwf_mapping *code = uwf_layout_find_mapping(uwf_current.view.layout, pc);
	if (code && code->flags & UWF_MAP_LOST) {
		uwf_view_note_gap(&uwf_current.view, pc);
		return false;
	}
	// Recursion repeats the pc too, but never with the same sp.
	if (sp && !walk.repeated_at && pc == walk.anchor.pc && sp == walk.anchor.sp)
		walk.repeated_at = count;
	if ((count & (count - 1)) == 0)
		walk.anchor = (struct uwf_frame){pc, sp};
	if (count % BEAT_INTERVAL == 0)
		uwf_current.control->beat++;
	if (count <= walk.limit && (!walk.repeated_at || uwf_current.patient))
		return true;
	outcome->verdict = UWF_VERDICT_LOOP;
	outcome->detail = walk.repeated_at ? "it went round a cycle of frames without end"
					   : "it reported more frames than the stack can hold";
	return false;
}
