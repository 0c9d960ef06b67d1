#include "replay/worker/memory/stack.h"

#include "core/case.h"
#include "core/view.h"
#include "replay/worker/current.h"
#include "replay/worker/hooks/sanitizers.h"
#include "replay/worker/host.h"
#include "replay/worker/memory/space.h"
#include "replay/worker/setup/inputs.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum {
	OWN_SIZE = 16 << 20,
	// No frame is so large that it skips this.
	GUARD_SIZE = 256 << 20,
	RESTORED_GUARD_SIZE = 16 << 20,

	// For the worker's own call, between the kernel's frame and the handler.
	ENTRY_SIZE = 32,
	// How much of a stack with no budget an exact run finds clean.
	CLEAN_SIZE = 64 << 10,
	PAINT = 0xa5,
};

static struct {
	/** The worker's own stack for targets, with a guard below it. */
	uint64_t own_addr;
	bool restored, limited;
	/** The handler may write from `limit` up to `top`. Below that, it faults. */
	uint64_t limit, top;

	uint8_t paint;
} stack;

void uwf_stack_init(void)
{
	uint8_t *guard = uwf_alloc_pages(GUARD_SIZE + OWN_SIZE + 2 * UWF_PAGE_SIZE);
	stack.own_addr = (uint64_t)guard + GUARD_SIZE;
	mprotect(guard, GUARD_SIZE, PROT_NONE);
	// A handler may copy a whole ucontext_t, which is larger than the kernel's, so a page is
	// spare.
	mprotect((void *)(stack.own_addr + OWN_SIZE + UWF_PAGE_SIZE), UWF_PAGE_SIZE, PROT_NONE);
	uint64_t choice = uwf_current.control->stack_choice;
	stack.restored = uwf_current.native && !uwf_sanitizers_have_asan() &&
			 (choice ? choice == UWF_STACK_RESTORED
				 : !(uwf_current.target.flags & UWF_TARGET_ALTERNATE_STACK));
}

uint8_t *uwf_stack_unlimited(void)
{
	uint64_t top = stack.own_addr + OWN_SIZE;
	stack.limited = false;
	uwf_sanitizers_clean_stack(top - (uint64_t)CLEAN_SIZE * 4, top);
	if (uwf_current.exact)
		memset((void *)(top - CLEAN_SIZE), PAINT, CLEAN_SIZE);
	return (uint8_t *)top;
}

/** The free bytes below @top on the interrupted stack. */
static uint64_t restored_room(const struct uwf_snapshot *view, uint64_t top)
{
	const struct uwf_layout *layout = view->layout;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, top - 1);
	if (!uwf_regs_has(&view->regs, view->arch->sp_reg) || !uwf_view_is_mapped(view, top - 1) ||
	    (mapping && !(mapping->flags & UWF_MAP_WRITE)))
		return 0;
	if (uwf_range_has(view->signal_stack, top - 1))
		return top - view->signal_stack.start;
	if (mapping && mapping->range.start != uwf_range_end(layout->stack_growth))
		return top - mapping->range.start;
	return mapping || uwf_range_has(layout->stack_growth, top - 1)
		       ? top - layout->stack_growth.start
		       : uwf_min(top / 2, OWN_SIZE);
}

static uint64_t alternate_room(const struct uwf_snapshot *view, uint64_t top)
{
	if (uwf_range_has(view->signal_stack, top))
		return top - view->signal_stack.start;
	return view->signal_stack.size ? view->signal_stack.size : OWN_SIZE;
}

enum uwf_stack_status uwf_stack_prepare(size_t frame_size, uint8_t filler, uint8_t **top_out)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	if (uwf_sanitizers_have_asan()) {
		*top_out = uwf_stack_unlimited();
		return UWF_STACK_READY;
	}
	uint64_t top = uwf_snapshot_sp(view) - view->arch->red_zone_size;
	uint64_t room = stack.restored ? restored_room(view, top) : alternate_room(view, top);
	const struct uwf_edit *edit = uwf_edits_find(view->edits, UWF_EDIT_ROOM, 0);
	room = uwf_min(uwf_min(room, OWN_SIZE), edit ? edit->value : room);
	if (room < frame_size + ENTRY_SIZE + UWF_LEAST_ROOM_SIZE)
		return UWF_STACK_NO_ROOM;
	uint64_t free_size = room - frame_size - ENTRY_SIZE,
		 budget = uwf_current.control->stack_budget_size;
	stack.limited = true;
	struct uwf_stack_use *use = &uwf_current.seen.stack;
	use->was_short = free_size < budget;
	use->allowed_size = uwf_min(free_size, budget);
	uint64_t size = use->allowed_size + ENTRY_SIZE + frame_size;
	// The frame moves down by less than a page, so that the first byte too many faults.
	stack.limit = stack.restored ? uwf_page_floor(top - size) : stack.own_addr;
	stack.top = stack.restored ? top : stack.limit + size;
	// On the restored stack, what the handler has not written is memory that was not captured.
	stack.paint = stack.restored ? filler : PAINT;
	if (stack.restored &&
	    !uwf_space_make_scratch(view, uwf_range_between(stack.limit, top), RESTORED_GUARD_SIZE))
		return UWF_STACK_COLLIDED;
	if (uwf_current.exact)
		memset((void *)stack.limit, stack.paint, stack.top - stack.limit);
	*top_out = (uint8_t *)(stack.limit + size);
	return UWF_STACK_READY;
}

void uwf_stack_check_fault(uint64_t addr, struct uwf_frame at)
{
	// A call or a push faults just below sp, and a leaf function works in the red zone.
	uint64_t lowest = uwf_min(addr, at.sp),
		 slack = uwf_current.view.arch->red_zone_size + uwf_host_reach_size;
	if (!uwf_current.handling || !stack.limited || addr >= stack.limit ||
	    addr + slack < at.sp || stack.limit - lowest > GUARD_SIZE)
		return;
	uwf_current.seen.stack.overflowed = true;
	uwf_current.seen.stack.peak_size = uwf_current.entry_sp - ENTRY_SIZE - lowest;
	uwf_current_abandon(UWF_RUN_OVER_STACK, NULL, at.pc, uwf_current.entry_sp, true);
}

/** The first address in @range that does not hold @paint, or the range's end. */
static uint64_t first_written(struct uwf_range range, uint8_t paint)
{
	uint8_t painted[256];
	memset(painted, paint, sizeof(painted));
	uint64_t addr = range.start;
	while (uwf_range_end(range) - addr >= sizeof(painted) &&
	       memcmp((void *)addr, painted, sizeof(painted)) == 0)
		addr += sizeof(painted);
	while (addr < uwf_range_end(range) && *(const uint8_t *)addr == paint)
		addr++;
	return addr;
}

/** Whether the handler has changed captured memory, other than the stack that was its to use. */
static bool find_overwritten(uint64_t *addr_out)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	struct uwf_range given =
		stack.restored
			? uwf_range_between(stack.limit - uwf_min(stack.limit, RESTORED_GUARD_SIZE),
					    stack.top)
			: (struct uwf_range){0};
	UWF_EACH(region, view->memory.regions, view->memory.count) {
		struct uwf_range live = region->range;
		if (uwf_range_overlap(live, given).size)
			live = uwf_range_between(stack.top, uwf_range_end(live));
		const uint8_t *expected = region->bytes + (live.start - region->range.start);
		if (!live.size || !uwf_space_holds(view, region) ||
		    memcmp((void *)live.start, expected, live.size) == 0)
			continue;
		for (*addr_out = live.start; *(const uint8_t *)*addr_out == *expected; expected++)
			++*addr_out;
		return true;
	}
	return false;
}

void uwf_stack_observe(void)
{
	struct uwf_stack_use *use = &uwf_current.seen.stack;
	if (use->overflowed || uwf_current.seen.ending == UWF_RUN_UNTESTABLE) {
		uwf_space_forget_contents();
		return;
	}
	if (stack.limited && uwf_current.exact) {
		uint64_t start = uwf_current.entry_sp - ENTRY_SIZE;
		use->peak_size =
			start - first_written(uwf_range_between(stack.limit, start), stack.paint);
	}
	if (find_overwritten(&use->overwritten_addr))
		uwf_space_forget_contents();
}

static uint64_t recorded_thread(void)
{
	const struct uwf_snapshot *view = &uwf_current.view;
	unsigned reg = view->arch->thread_pointer_reg;
	return uwf_regs_has(&view->regs, reg) ? uwf_host_thread_at(view->regs.value[reg]) : 0;
}

/** Profilers take the distance from their own sp to this as the size of the stack above them. */
static pthread_t recorded_self(void)
{
	return uwf_current.handling && stack.restored && recorded_thread() ? recorded_thread()
									   : pthread_self();
}

static int recorded_getattr(pthread_t thread, pthread_attr_t *attributes)
{
	struct uwf_range range = uwf_current_is_replaying()
					 ? uwf_setup_thread_stack(&uwf_current.view)
					 : (struct uwf_range){0};
	bool is_recorded = uwf_current_is_replaying() && thread == recorded_thread();
	int status = pthread_getattr_np(is_recorded ? pthread_self() : thread, attributes);
	uwf_current.setup.inputs |= uwf_current.setup.is_running ? UWF_SETUP_STACK : 0;
	if (status || !range.size || (!is_recorded && thread != pthread_self()))
		return status;
	pthread_attr_setstack(attributes, (void *)range.start, range.size);
	return 0;
}

const struct uwf_hook uwf_thread_hooks[] = {
	{"pthread_self", recorded_self},
	{"pthread_getattr_np", recorded_getattr},
	{0},
};
