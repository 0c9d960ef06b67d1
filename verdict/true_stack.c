#include "verdict/true_stack.h"

#include "core/cause/root.h"
#include "core/cfi/fde.h"

/** Whether each frame before @index has a frame record that leads to the next. */
static bool has_frame_pointers(const struct uwf_snapshot *view, size_t index)
{
	uint64_t record[2] = {uwf_snapshot_fp(view)};
	for (size_t i = 1; i <= index; i++) {
		const struct uwf_true_frame *caller = &view->true_frames[i];
		if (caller->interrupted || record[0] < caller[-1].sp ||
		    record[0] > caller->sp - sizeof(record) ||
		    uwf_snapshot_read(view, record[0], record, sizeof(record)) != UWF_MEM_PRESENT ||
		    record[1] != caller->pc)
			return false;
	}
	return true;
}

bool uwf_is_wild_call(const struct uwf_snapshot *view, const struct uwf_true_frame *callee)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, callee->pc);
	return callee->interrupted && !callee[1].interrupted &&
	       callee[1].sp == callee->sp + view->arch->call_push_size &&
	       (mapping ? !(mapping->flags & UWF_MAP_EXEC) : !view->layout->partial);
}

/** Whether the target had what it @needs to get from the frame before @index to that one. */
static bool could_reach(const struct uwf_snapshot *view, uint64_t needs, size_t index)
{
	const struct uwf_true_frame *callee = &view->true_frames[index - 1];
	struct uwf_cfi cfi;
	return (needs & UWF_TARGET_NEEDS_FRAME_POINTERS && has_frame_pointers(view, index)) ||
	       (needs & UWF_TARGET_NEEDS_CFI &&
		(uwf_is_wild_call(view, callee) ||
		 uwf_cfi_find(view, callee->pc - !callee->interrupted, &cfi)));
}

/** Some unwinders, such as LLVM's, report a frame only once they have found its tables. */
static bool may_leave_out(const struct uwf_snapshot *view, uint64_t needs, size_t index)
{
	const struct uwf_true_frame *frame = &view->true_frames[index];
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, frame->pc);
	struct uwf_cfi cfi;
	return needs == UWF_TARGET_NEEDS_CFI && mapping && mapping->flags & UWF_MAP_EXEC &&
	       !uwf_cfi_find(view, frame->pc - !frame->interrupted, &cfi);
}

bool uwf_walk_misses_root(const struct uwf_walk *walk, const struct uwf_snapshot *view)
{
	uint64_t root;
	return walk->was_read && !walk->gave_up && uwf_root_find(view, &root) &&
	       uwf_edits_keep_true_stack(view->edits) &&
	       !UWF_FIND(frame, walk->frames, walk->count, frame->pc == root);
}

bool uwf_walk_is_wrong(const struct uwf_walk *walk, const struct uwf_snapshot *view,
		       uint64_t target_flags, size_t *index_out)
{
	uint64_t needs = target_flags & (UWF_TARGET_NEEDS_CFI | UWF_TARGET_NEEDS_FRAME_POINTERS);
	// A plain signal handler reports no frames, and is not expected to.
	if ((!walk->count && !needs) || !view->true_frame_count || walk->has_ids ||
	    !uwf_edits_keep_true_stack(view->edits))
		return false;
	size_t count = uwf_min(uwf_min(walk->count, UWF_FRAMES_MAX), view->true_frame_count),
	       index = 0;
	while (index < count && walk->frames[index].pc == view->true_frames[index].pc)
		index++;
	if (index == view->true_frame_count || index == UWF_FRAMES_MAX ||
	    (index == walk->count &&
	     (walk->gave_up || may_leave_out(view, needs, index) ||
	      (walk->has_unknown_limit && !uwf_walk_misses_root(walk, view)))))
		return false;
	// Even a lucky guess at an earlier frame may have left the target with the wrong registers.
	for (size_t i = index; needs && i; i--)
		if (!could_reach(view, needs, i))
			return false;
	*index_out = index;
	return true;
}
