#include "replay/worker/wrong.h"

#include "core/random.h"
#include "core/view.h"
#include "replay/worker/current.h"
#include "replay/worker/sites.h"

// The header that every linker writes: version 1, and a table of 4-byte offsets from itself.
#define USUAL_HEADER UINT32_C(0x3b031b01)
enum { HEADER_SIZE = 12, ENTRY_SIZE = 8, ENTRIES_MAX = 1 << 22 };

/** Reading through the view makes a case that lacks these bytes `incomplete`, not excused. */
static uint64_t read_offset(uint64_t addr)
{
	int32_t value = 0;
	uwf_snapshot_read(&uwf_current.view, addr, &value, sizeof(value));
	return (uint64_t)(int64_t)value;
}

static bool fde_covers(uint64_t fde, uint64_t pc)
{
	return uwf_range_has(
		(struct uwf_range){fde + 8 + read_offset(fde + 8), read_offset(fde + 12)}, pc);
}

static bool table_covers(uint64_t header, uint64_t pc)
{
	uint64_t low = 0, high = uwf_min(read_offset(header + 8), ENTRIES_MAX);
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (header + read_offset(header + HEADER_SIZE + middle * ENTRY_SIZE) <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low &&
	       fde_covers(header + read_offset(header + HEADER_SIZE + low * ENTRY_SIZE - 4), pc);
}

static bool has_cfi(uint64_t pc)
{
	const struct uwf_placement *placement =
		uwf_layout_find_placement(uwf_current.view.layout, pc);
	if (!placement)
		return false;
	if (placement->eh_frame_hdr_addr &&
	    read_offset(placement->eh_frame_hdr_addr) == USUAL_HEADER)
		return table_covers(placement->eh_frame_hdr_addr, pc);
	uint64_t entry = placement->eh_frame_addr, length;
	for (size_t i = 0; entry && i < ENTRIES_MAX && (length = read_offset(entry));
	     i++, entry += 4 + length)
		if (read_offset(entry + 4) && fde_covers(entry, pc))
			return true;
	return false;
}

/** Whether each frame before @index has a frame record that leads to the next. */
static bool has_frame_pointers(size_t index)
{
	const struct uwf_snapshot *view = &uwf_current.view;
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

/** Whether the target had what it needs to get from the frame before @index to that one. */
static bool could_reach(size_t index)
{
	uint64_t needs =
		uwf_current.target.flags & (UWF_TARGET_NEEDS_CFI | UWF_TARGET_NEEDS_FRAME_POINTERS);
	if (!needs || !index)
		return true;
	const struct uwf_true_frame *callee = &uwf_current.view.true_frames[index - 1];
	return (needs & UWF_TARGET_NEEDS_FRAME_POINTERS && has_frame_pointers(index)) ||
	       (needs & UWF_TARGET_NEEDS_CFI && has_cfi(callee->pc - !callee->interrupted));
}

void uwf_wrong_judge(void)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	struct uwf_outcome *outcome = &uwf_current.outcome;
	// A plain signal handler reports no frames, and is not expected to.
	bool unwinds =
		outcome->frame_count ||
		uwf_current.target.flags & (UWF_TARGET_NEEDS_CFI | UWF_TARGET_NEEDS_FRAME_POINTERS);
	if (!view->true_frame_count || !unwinds || !uwf_edits_keep_true_stack(view->edits))
		return;
	size_t count = uwf_min(uwf_min(outcome->frame_count, UWF_FRAMES_MAX),
			       view->true_frame_count),
	       index = 0;
	while (index < count && outcome->frames[index].pc == view->true_frames[index].pc)
		index++;
	bool is_short = index == outcome->frame_count;
	if (index == view->true_frame_count || index == UWF_FRAMES_MAX ||
	    (is_short && outcome->gave_up))
		return;
	// A guess that once went right may have left the target with the wrong sp or registers.
	for (size_t i = index; i; i--)
		if (!could_reach(i))
			return;
	uwf_sites_forget();
	outcome->wrong_index = (uint32_t)index;
	uwf_current_judge(
		UWF_VERDICT_WRONG,
		uwf_mix(view->true_frames[index ? index - 1 : 0].pc % (1 << 12), is_short), "%s",
		is_short ? "it stopped short" : "it reported a frame that was not there");
}
