#include "replay/in_place/copy/delivery.h"

#include "core/arch/arch_x86_64.h"
#include "core/view.h"
#include "verdict/observation.h"

#include <signal.h>
#include <string.h>

enum { INITIAL_FLAGS = 0x202 };

void uwf_handler_start_deinit(struct uwf_handler_start *start)
{
	uwf_bytes_deinit(&start->frame);
	uwf_bytes_deinit(&start->edited_xstate);
}

void uwf_handler_start_build(struct uwf_handler_start *start,
			     const struct uwf_signal_frame *context, uint64_t top,
			     const struct uwf_action *action, const void *info,
			     uint64_t interrupted_mask)
{
	size_t size = uwf_x86_64_signal_frame_size(context);
	uint64_t addr =
		((top - (size - UWF_X86_64_FRAME_SIZE)) & -UINT64_C(64)) - UWF_X86_64_FRAME_SIZE;
	start->frame_addr = addr;
	start->frame.size = 0;
	uint8_t *bytes = uwf_bytes_extend(&start->frame, size);
	uwf_x86_64_build_signal_frame(context, addr, bytes);
	uwf_le_store(bytes, action->restorer_addr, UWF_WORD_SIZE);
	uwf_le_store(bytes + UWF_FRAME_MASK_OFF, interrupted_mask, UWF_WORD_SIZE);
	memcpy(bytes + UWF_X86_64_FRAME_SIGINFO, info, UWF_SIGINFO_SIZE);

	start->regs = context->regs;
	uint64_t *value = start->regs.value;
	value[UWF_RIP] = action->handler_addr;
	value[UWF_RSP] = addr;
	value[UWF_RAX] = 0;
	value[UWF_RDI] = uwf_le_load(info, sizeof(int));
	value[UWF_RSI] = addr + UWF_X86_64_FRAME_SIGINFO;
	value[UWF_RDX] = addr + UWF_X86_64_FRAME_UCONTEXT;
	value[UWF_EFLAGS] = INITIAL_FLAGS;
}

void uwf_handler_start_enter(const struct uwf_handler_start *start, struct uwf_sandbox *sandbox)
{
	sandbox->regs = start->regs;
	sandbox->regs.value[UWF_R11] = start->regs.value[UWF_RIP];
	sandbox->regs.value[UWF_RIP] = uwf_stub_addr(sandbox, UWF_STUB_ENTER);
}

/** All of the stack that the thread was on, as far as anything tells. */
static struct uwf_range interrupted_stack(const struct uwf_snapshot *view, uint64_t sp)
{
	const struct uwf_layout *layout = view->layout;
	if (uwf_range_has(view->signal_stack, sp))
		return view->signal_stack;
	struct uwf_range growth = layout->stack_growth;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(
		layout, uwf_range_has(growth, sp) ? uwf_range_end(growth) : sp);
	if (!mapping || !(mapping->flags & UWF_MAP_WRITE))
		return (struct uwf_range){0};
	bool grows = growth.size && uwf_range_end(growth) == mapping->range.start;
	return uwf_range_between(grows ? growth.start : mapping->range.start,
				 uwf_range_end(mapping->range));
}

/**
 * The frame follows an edited sp only downwards. Anywhere else it would destroy data that the
 * program still points to, and any handler might fail of that.
 */
static struct uwf_range free_stack(const struct uwf_snapshot *view,
				   const struct uwf_handler_entry *entry, uint64_t recorded_sp)
{
	uint64_t sp = uwf_snapshot_sp(view), red_zone_size = view->arch->red_zone_size;
	// The kernel does not switch to the signal stack for a thread that seems to be on it.
	if (entry->switches_stack && !uwf_range_has(view->signal_stack, sp - red_zone_size - 1))
		return view->signal_stack;
	struct uwf_range stack = interrupted_stack(view, recorded_sp);
	return uwf_range_has(stack, sp - red_zone_size)
		       ? uwf_range_between(stack.start, uwf_min(sp, recorded_sp) - red_zone_size)
		       : (struct uwf_range){0};
}

const char *uwf_handler_start_plan(struct uwf_handler_start *start,
				   const struct uwf_snapshot *snapshot,
				   const struct uwf_edits *edits, uint8_t filler,
				   const struct uwf_handler_entry *entry)
{
	static const uint8_t argument_regs[UWF_ARGUMENT_COUNT] = {UWF_RDI, UWF_RSI, UWF_RDX};
	for (size_t i = 0; i < edits->count; i++)
		if (!uwf_edit_works_in_place(&edits->items[i]))
			return "one of its edits cannot be made in place";
	if (snapshot->regs.value[UWF_FS_BASE] >= snapshot->arch->user_end_addr - UWF_PAGE_SIZE)
		return "no thread can have its thread pointer";
	struct uwf_snapshot view;
	uwf_view_init(&view, snapshot, edits, filler);
	view.regs.value[UWF_FS_BASE] = snapshot->regs.value[UWF_FS_BASE];
	if (uwf_view_edit_xstate(&view, &start->edited_xstate))
		view.xstate = start->edited_xstate;
	struct uwf_signal_frame context = {
		.regs = view.regs,
		.signal_stack = view.signal_stack,
		.xstate = uwf_reader_over(view.xstate.data, view.xstate.size),
	};
	uint8_t info[UWF_SIGINFO_SIZE];
	uwf_le_store(memcpy(info, view.siginfo, sizeof(info)), view.signal, sizeof(int));
	struct uwf_range stack = free_stack(&view, entry, uwf_snapshot_sp(snapshot));
	uwf_handler_start_build(
		start, &context, uwf_range_end(stack),
		&(struct uwf_action){entry->handler_addr, 0, entry->restorer_addr, 0}, info,
		entry->interrupted_mask);

	const struct uwf_edit *room = uwf_edits_find(edits, UWF_EDIT_ROOM, 0);
	uint64_t room_size = room ? uwf_min(room->value, stack.size) : stack.size;
	uint64_t used_size = uwf_range_end(stack) - start->frame_addr;
	if (room_size < used_size + UWF_LEAST_ROOM_SIZE)
		return "the stack has no room for any handler";
	start->free_size = room_size - used_size;
	for (size_t i = 0; i < UWF_ARGUMENT_COUNT; i++) {
		const struct uwf_edit *edit = uwf_edits_find(edits, UWF_EDIT_ARGUMENT, i);
		if (edit)
			start->regs.value[argument_regs[i]] = edit->value;
	}
	return NULL;
}
