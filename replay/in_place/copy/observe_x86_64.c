// Looks for what a handler's halts do not show: runaway time, stack use and changed state.

#include "core/arch/arch_x86_64.h"
#include "replay/in_place/copy/run.h"

#include <string.h>

enum { SPIN_STEP_COUNT = 64, WAITS_MAX = 64, HOT_PAGES_MAX = 4096, RUNAWAY_STACK_SIZE = 1 << 20 };

static bool is_atomic(const uint8_t *code)
{
	bool has_rex = (code[0] & 0xf0) == 0x40;
	bool is_exchange = (code[has_rex] & 0xfe) == 0x86 && code[has_rex + 1] < 0xc0;
	return code[0] == 0xf0 || is_exchange;
}

/** A spin lock pauses, or else comes back to an atomic instruction with nothing changed. */
static bool is_spinning(struct uwf_handler_run *run)
{
	struct uwf_sandbox *sandbox = run->sandbox;
	struct uwf_regs at_atomic = {0};
	for (size_t i = 0; i < SPIN_STEP_COUNT; i++) {
		uint8_t code[3] = {0};
		uwf_sandbox_read(sandbox, uwf_run_reg(run, UWF_RIP), code, sizeof(code));
		if (memcmp(code, "\xf3\x90", 2) == 0 ||
		    memcmp(at_atomic.value, sandbox->regs.value, UWF_EFLAGS * UWF_WORD_SIZE) == 0)
			return true;
		if (is_atomic(code))
			at_atomic = sandbox->regs;
		enum uwf_halt_kind kind = sandbox->resume(sandbox, UWF_SANDBOX_STEP).kind;
		if (kind != UWF_HALT_STEPPED && kind != UWF_HALT_TICK)
			break;
	}
	return false;
}

static bool overflows(const struct uwf_handler_run *run)
{
	return run->copy->start.frame_addr - run->deepest_addr > uwf_run_allowed_size(run);
}

void uwf_run_check_limits(struct uwf_handler_run *run, uint64_t limit_microseconds)
{
	bool has_threads = run->copy->entry.thread_count > 1;
	bool is_late = run->busy_microseconds > limit_microseconds ||
		       run->slept_microseconds / 1000 >= run->limits->timeout_ms;
	bool is_bulky = run->copy->pages.hot_count > HOT_PAGES_MAX;
	// Endless recursion takes a halt for each page, and so may run out of time before stack.
	if ((is_late || is_bulky) && overflows(run) &&
	    run->copy->start.frame_addr - run->deepest_addr > RUNAWAY_STACK_SIZE)
		uwf_run_end(run, UWF_RUN_OVER_STACK, "it did not stop using stack");
	else if (is_bulky)
		uwf_run_end(run, UWF_RUN_UNTESTABLE,
			    "it wrote to more memory than can be restored");
	else if (has_threads && (run->wait_count > WAITS_MAX ||
				 (is_late && (run->wait_count || is_spinning(run)))))
		uwf_run_end(run, UWF_RUN_UNTESTABLE,
			    "it waited for a thread that the copy does not have");
	else if (is_late)
		uwf_run_give_up(run, UWF_RUN_OVER_TIME, "it did not return in time");
}

static void find_deepest_write(struct uwf_handler_run *run)
{
	const struct uwf_pages *pages = &run->copy->pages;
	for (size_t i = 0; i < pages->hot_count; i++) {
		const struct uwf_hot_page *hot = pages->hot[i];
		if (!hot->is_stack || hot->addr >= run->deepest_addr || !hot->is_changed)
			continue;
		size_t off = 0;
		while (memcmp(hot->now + off, hot->before + off, UWF_WORD_SIZE) == 0)
			off += UWF_WORD_SIZE;
		// Below an alternate stack, the page may hold data that is the handler's to change.
		uint64_t floor = run->signal_stack.start;
		if (hot->addr + off < floor && hot->addr == uwf_page_floor(floor))
			continue;
		run->deepest_addr = uwf_min(run->deepest_addr, hot->addr + off);
	}
}

/** Copies from the hot pages, which include every page that the run prepared. */
static void read_collected(const struct uwf_pages *pages, struct uwf_range range, uint8_t *buf)
{
	for (size_t i = 0; i < pages->hot_count; i++) {
		const struct uwf_hot_page *hot = pages->hot[i];
		struct uwf_range part =
			uwf_range_overlap(range, (struct uwf_range){hot->addr, UWF_PAGE_SIZE});
		if (part.size)
			memcpy(buf + (part.start - range.start),
			       hot->now + (part.start - hot->addr), part.size);
	}
}

void uwf_run_observe(struct uwf_handler_run *run)
{
	struct uwf_observation *seen = &run->seen;
	struct uwf_copy *copy = run->copy;
	struct uwf_handler_start *start = &copy->start;
	seen->gap = copy->pages.gap;
	seen->abandoned |= seen->gap.found;
	if (seen->gap.found)
		return;
	find_deepest_write(run);
	seen->stack.peak_size = start->frame_addr - run->deepest_addr;
	seen->stack.allowed_size = uwf_run_allowed_size(run);
	seen->stack.overflowed = overflows(run);
	seen->stack.was_short = seen->stack.allowed_size < run->limits->stack_budget_size;
	// A handler that left with siglongjmp() need not preserve errno or the signal frame.
	if (uwf_run_reg(run, UWF_RSP) != start->frame_addr + UWF_WORD_SIZE)
		return;

	copy->frame_after.size = 0;
	uwf_bytes_put(&copy->frame_after, start->frame.data, start->frame.size);
	read_collected(&copy->pages, (struct uwf_range){start->frame_addr, start->frame.size},
		       copy->frame_after.data);
	seen->frame_arch = copy->snapshot->arch;
	seen->frame_before = uwf_reader_over(start->frame.data, start->frame.size);
	seen->frame_after = uwf_reader_over(copy->frame_after.data, start->frame.size);
	struct uwf_signal_frame given;
	seen->frame_arch->read_signal_frame(seen->frame_before, &given);
	read_collected(&copy->pages,
		       (struct uwf_range){given.regs.value[UWF_RSP] - UWF_WORD_SIZE, UWF_WORD_SIZE},
		       (uint8_t *)&seen->word_below_sp);
	seen->errno_after = UWF_ERRNO_MARK;
	if (copy->entry.errno_addr && !run->was_misled)
		read_collected(&copy->pages,
			       (struct uwf_range){copy->entry.errno_addr, sizeof(int)},
			       (uint8_t *)&seen->errno_after);
	seen->changed_errno = seen->errno_after != UWF_ERRNO_MARK;
}
