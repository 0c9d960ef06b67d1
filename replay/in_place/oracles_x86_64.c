// The verdicts that the way in which a run ended does not give by itself.
#include "core/arch_x86_64.h"
#include "core/frame_changes.h"
#include "core/random.h"
#include "core/safe_calls.h"
#include "corpus/symbols.h"
#include "replay/in_place/run.h"

#include <inttypes.h>
#include <stdlib.h>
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
	struct uwf_puppet *puppet = run->puppet;
	struct uwf_regs at_atomic = {0};
	for (size_t i = 0; i < SPIN_STEP_COUNT; i++) {
		uint8_t code[3] = {0};
		uwf_puppet_read(puppet, uwf_run_reg(run, UWF_RIP), code, sizeof(code));
		if (memcmp(code, "\xf3\x90", 2) == 0 ||
		    memcmp(at_atomic.value, puppet->regs.value, UWF_EFLAGS * UWF_WORD_SIZE) == 0)
			return true;
		if (is_atomic(code))
			at_atomic = puppet->regs;
		enum uwf_halt_kind kind = puppet->resume(puppet, UWF_PACE_STEP).kind;
		if (kind != UWF_HALT_STEPPED && kind != UWF_HALT_TICK)
			break;
	}
	return false;
}

static bool overflows(const struct uwf_handler_run *run)
{
	return run->copy->arrival.frame_addr - run->deepest_addr > uwf_run_allowed_size(run);
}

void uwf_run_check_limits(struct uwf_handler_run *run, uint64_t limit_microseconds)
{
	bool has_threads = run->copy->entry.thread_count > 1;
	bool is_late = run->busy_microseconds > limit_microseconds ||
		       run->slept_microseconds / 1000 >= run->limits->timeout_ms;
	bool is_bulky = run->copy->pages.hot_count > HOT_PAGES_MAX;
	// Endless recursion takes a halt for each page, and so may run out of time before stack.
	if ((is_late || is_bulky) && overflows(run) &&
	    run->copy->arrival.frame_addr - run->deepest_addr > RUNAWAY_STACK_SIZE)
		uwf_run_end(run, UWF_VERDICT_STACK, "it did not stop using stack");
	else if (is_bulky)
		uwf_run_end(run, UWF_VERDICT_INCOMPLETE,
			    "it wrote to more memory than can be restored");
	else if (has_threads && (run->wait_count > WAITS_MAX ||
				 (is_late && (run->wait_count || is_spinning(run)))))
		uwf_run_end(run, UWF_VERDICT_INCOMPLETE,
			    "it waited for a thread that the copy does not have");
	else if (is_late)
		uwf_run_give_up(run, UWF_VERDICT_HANG, "it did not return in time");
}

static void find_deepest_write(struct uwf_handler_run *run)
{
	const struct uwf_pages *pages = &run->copy->pages;
	for (size_t i = 0; i < pages->hot_count; i++) {
		const struct uwf_hot_page *hot = pages->hot[i];
		if (!hot->is_stack || hot->addr >= run->deepest_addr ||
		    memcmp(hot->now, hot->before, UWF_PAGE_SIZE) == 0)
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

/** Takes @subject and @detail, and the scene of @incident, which may be NULL. */
static void overrule(struct uwf_handler_run *run, enum uwf_verdict verdict,
		     struct uwf_incident *incident, char *subject, char *detail)
{
	struct uwf_attempt *attempt = run->attempt;
	free(attempt->result.detail);
	uwf_snapshot_unref(attempt->scene);
	attempt->result.verdict = verdict;
	attempt->result.fault = (struct uwf_fault){0};
	attempt->result.subject = subject;
	attempt->result.detail = detail;
	attempt->scene = incident ? UWF_TAKE(incident->scene) : NULL;
	attempt->site_key = incident && verdict != UWF_VERDICT_STACK ? incident->site_key : 0;
	for (const char *next = subject; next && *next; next++)
		attempt->site_key = uwf_mix(attempt->site_key, (uint8_t)*next);
}

static void judge_stack(struct uwf_handler_run *run)
{
	uint64_t peak = run->attempt->result.stack_peak_size, allowed = uwf_run_allowed_size(run);
	overrule(run, UWF_VERDICT_STACK, &run->deepest_incident, NULL,
		 allowed < run->limits->stack_budget_size
			 ? uwf_alloc_format("it used at least %" PRIu64
					    " bytes of stack where %" PRIu64
					    " were free, and overwrote what lies below",
					    peak, allowed)
			 : uwf_alloc_format("it used at least %" PRIu64
					    " bytes of stack, over the budget of %" PRIu64,
					    peak, allowed));
}

/** Copies out of the hot pages, which hold all that was staged. */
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

static bool judge_clobber(struct uwf_handler_run *run)
{
	const struct uwf_arrival *arrival = &run->copy->arrival;
	size_t size = arrival->frame.size;
	UWF_AUTO(uwf_freep) uint8_t *now = uwf_alloc_copy(arrival->frame.data, size);
	read_collected(&run->copy->pages, (struct uwf_range){arrival->frame_addr, size}, now);
	struct uwf_frame_changes changes;
	if (!uwf_frame_changes_find(&uwf_arch_x86_64, uwf_reader_over(arrival->frame.data, size),
				    uwf_reader_over(now, size), &changes))
		return false;
	overrule(
		run, UWF_VERDICT_CLOBBER, NULL, uwf_alloc_string(changes.subject),
		uwf_alloc_format("it changed the interrupted code's registers: %s", changes.words));
	return true;
}

static void judge_unsafe(struct uwf_handler_run *run, bool has_returned)
{
	const struct uwf_copy *copy = run->copy;
	const char *allowed = run->limits->allowed_calls;
	if (run->unsafe_incident.happened) {
		const struct uwf_symbol *symbol =
			uwf_locate(copy->snapshot->layout, run->unsafe_addr).symbol;
		const char *name = symbol ? symbol->name : "libc";
		overrule(run, UWF_VERDICT_UNSAFE, &run->unsafe_incident, uwf_alloc_string(name),
			 uwf_alloc_format("it called %s, which is not async-signal-safe", name));
		return;
	}
	uint32_t value = run->errno_before;
	if (copy->entry.errno_addr && has_returned && !run->was_misled)
		read_collected(&copy->pages,
			       (struct uwf_range){copy->entry.errno_addr, sizeof(value)},
			       (uint8_t *)&value);
	if (value != run->errno_before && !uwf_call_is_listed(allowed, "errno") &&
	    !uwf_call_is_listed(allowed, "all"))
		overrule(run, UWF_VERDICT_UNSAFE, NULL, uwf_alloc_string("errno"),
			 uwf_alloc_format("it left errno changed, to %d", (int)value));
}

void uwf_run_judge(struct uwf_handler_run *run)
{
	struct uwf_result *result = &run->attempt->result;
	const struct uwf_copy *copy = run->copy;
	if (copy->pages.gap.found) {
		result->gap = copy->pages.gap;
		run->attempt->finished = false;
		overrule(run, UWF_VERDICT_INCOMPLETE, NULL, NULL,
			 uwf_alloc_string("it touched memory that was not captured"));
		return;
	}
	find_deepest_write(run);
	result->stack_peak_size = copy->arrival.frame_addr - run->deepest_addr;
	// A handler that is always over its budget must not hide its crashes.
	bool is_open = result->verdict == UWF_VERDICT_OK || result->verdict == UWF_VERDICT_STACK;
	bool has_returned = uwf_run_reg(run, UWF_RSP) == copy->arrival.frame_addr + UWF_WORD_SIZE;
	if (is_open && overflows(run))
		judge_stack(run);
	else if (result->verdict == UWF_VERDICT_OK && !(has_returned && judge_clobber(run)))
		judge_unsafe(run, has_returned);
}
