#include "verdict/walk.h"

#include "core/view.h"

enum {
	// Frames that need no memory, such as leaves that keep their return address in a register.
	SLACK_COUNT = 64,
	// A target that gives up within this many frames has a depth limit, and does not loop.
	PATIENT_COUNT = 1 << 16,
};

void uwf_walk_init(struct uwf_walk *walk, const struct uwf_snapshot *view, struct uwf_frame *frames,
		   bool is_patient)
{
	// A walk that advances takes at least a word of stack for each frame.
	size_t limit = uwf_memory_size(&view->memory) / UWF_WORD_SIZE + SLACK_COUNT +
		       (is_patient ? PATIENT_COUNT : 0);
	*walk = (struct uwf_walk){.frames = frames, .limit = limit, .is_patient = is_patient};
}

bool uwf_walk_is_overlong(const struct uwf_walk *walk)
{
	return walk->count + (walk->is_patient ? PATIENT_COUNT : 0) > walk->limit;
}

bool uwf_walk_add(struct uwf_walk *walk, const struct uwf_snapshot *view, struct uwf_frame frame)
{
	size_t count = ++walk->count;
	if (count <= UWF_FRAMES_MAX)
		walk->frames[count - 1] = frame;
	// In code whose file was not found, an unwinder can only guess, so the rest proves nothing.
	const struct uwf_mapping *code = uwf_layout_find_mapping(view->layout, frame.pc);
	if (code && code->flags & UWF_MAP_LOST) {
		uwf_view_note_gap(view, frame.pc);
		return false;
	}
	// Recursion repeats the pc too, but never with the same sp.
	if (frame.sp && !walk->repeated_at && frame.pc == walk->anchor.pc &&
	    frame.sp == walk->anchor.sp)
		walk->repeated_at = count;
	if ((count & (count - 1)) == 0)
		walk->anchor = frame;
	if (count > walk->limit || (walk->repeated_at && !walk->is_patient))
		walk->endless = walk->repeated_at
					? "it went round a cycle of frames without end"
					: "it reported more frames than the stack can hold";
	return !walk->endless;
}
