#include "replay/in_place/copy/execute.h"

#include "base/text.h"
#include "core/arch/arch_x86_64.h"
#include "core/view.h"
#include "corpus/elf/symbols.h"
#include "replay/in_place/copy/answers.h"
#include "replay/in_place/copy/breakpoints.h"
#include "replay/in_place/copy/calls.h"
#include "replay/in_place/copy/frames.h"
#include "replay/in_place/copy/reentry.h"
#include "replay/in_place/copy/run.h"
#include "replay/in_place/copy/surroundings.h"
#include "verdict/judge.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
	QUICK_LIMIT_MICROSECONDS = 20000,
	EXACT_LIMIT_MICROSECONDS = 50000,
	// A halt takes far longer than the instruction that caused it, so it is counted, not timed.
	HALT_MICROSECONDS = 20,
};

/** Keeps the handler's state at its deepest point, until it first passes the limit. */
static void note_depth(struct uwf_handler_run *run, uint64_t addr)
{
	uint64_t frame_addr = run->copy->start.frame_addr;
	addr = uwf_min(addr, uwf_run_reg(run, UWF_RSP));
	if (addr >= run->deepest_addr)
		return;
	if (frame_addr - run->deepest_addr <= uwf_run_allowed_size(run))
		uwf_run_note(run, &run->deepest_incident);
	run->deepest_addr = addr;
}

static bool is_runtime_code(const struct uwf_handler_run *run, uint64_t addr)
{
	const struct uwf_placement *placement =
		uwf_layout_find_placement(run->copy->snapshot->layout, addr);
	const char *name = placement ? uwf_path_name(placement->path) : "";
	return addr != run->copy->entry.restorer_addr &&
	       (uwf_library_is_runtime(name) || uwf_text_starts(name, "librrp"));
}

/** Returns the trap if it is to be set again after one step. */
static struct uwf_trap *on_trap(struct uwf_handler_run *run, struct uwf_trap *trap)
{
	uint64_t caller = 0;
	uwf_sandbox_read(run->sandbox, uwf_run_reg(run, UWF_RSP), &caller, sizeof(caller));
	// A call that every run makes must not hide a later one that would deadlock.
	bool deadlocks =
		!run->seen.unsafe_call.deadlocks && uwf_surroundings_block(run, trap->range.start);
	if ((!run->unsafe_incident.happened || deadlocks) && !is_runtime_code(run, caller)) {
		uwf_run_note(run, &run->unsafe_incident);
		const struct uwf_symbol *symbol =
			uwf_locate(run->copy->snapshot->layout, trap->range.start).symbol;
		run->seen.unsafe_call = (struct uwf_unsafe_call){
			symbol ? symbol->name : "libc", deadlocks, run->unsafe_incident.site_key};
	}
	uwf_trap_lift(trap, run->sandbox, true);
	bool awaits_deadlock = run->held_locks && !run->seen.unsafe_call.deadlocks;
	if (!run->exact)
		return awaits_deadlock && deadlocks ? trap : NULL;
	return awaits_deadlock || !run->unsafe_incident.happened ? trap : NULL;
}

static bool emulate_counter(struct uwf_handler_run *run)
{
	uint8_t code[3] = {0};
	uint64_t *value = run->sandbox->regs.value;
	uwf_sandbox_read(run->sandbox, value[UWF_RIP], code, sizeof(code));
	bool is_rdtscp = memcmp(code, "\x0f\x01\xf9", 3) == 0;
	if (!is_rdtscp && memcmp(code, "\x0f\x31", 2) != 0)
		return false;
	value[UWF_RDX] = UINT32_C(1) << 28;
	value[UWF_RAX] = (uint32_t)(++run->clock_reading_count * 10000);
	value[UWF_RCX] = is_rdtscp ? 0 : value[UWF_RCX];
	value[UWF_RIP] += is_rdtscp ? 3 : 2;
	return true;
}

/** Returns the trap that the handler is stepping over, which was @stepped. */
static struct uwf_trap *on_fault(struct uwf_handler_run *run, struct uwf_fault fault,
				 struct uwf_trap *stepped)
{
	struct uwf_copy *copy = run->copy;
	if (fault.signal == SIGSEGV && !fault.has_addr) {
		if (uwf_frames_on_trap(run))
			return stepped;
		struct uwf_trap *trap = uwf_traps_find(&copy->traps, uwf_run_reg(run, UWF_RIP));
		if (trap && !trap->lifted)
			return on_trap(run, trap);
		if (emulate_counter(run))
			return stepped;
	}
	bool is_stack = fault.has_addr && uwf_run_is_stack(run, fault.addr);
	if (is_stack)
		note_depth(run, fault.addr);
	enum uwf_fault_cause cause = uwf_pages_mend(&copy->pages, fault, is_stack);
	uwf_page_correct_fault(uwf_pages_describe(&copy->pages, fault.addr), &fault);
	if (cause == UWF_FAULT_REAL && is_stack)
		uwf_run_end(run, UWF_RUN_OVER_STACK, "it ran off the end of its stack");
	else if (cause == UWF_FAULT_REAL)
		uwf_run_deliver_fault(run, fault);
	return stepped;
}

/** A handler may end with siglongjmp(), and what runs after that is the program. */
static bool has_left(const struct uwf_handler_run *run)
{
	const struct uwf_copy *copy = run->copy;
	const struct uwf_layout *layout = copy->snapshot->layout;
	uint64_t sp = uwf_run_reg(run, UWF_RSP), recorded_sp = uwf_snapshot_sp(copy->snapshot);
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, recorded_sp);
	if (!mapping || !uwf_range_has(mapping->range, sp) || uwf_range_has(run->signal_stack, sp))
		return false;
	return copy->entry.switches_stack || sp > copy->start.frame_addr + UWF_WORD_SIZE;
}

static void drive(struct uwf_handler_run *run, uint64_t limit_microseconds)
{
	struct uwf_sandbox *sandbox = run->sandbox;
	for (struct uwf_trap *stepped = NULL; !run->over && !run->copy->pages.gap.found;) {
		bool counts_steps = uwf_reentry_needs_steps(run);
		uint64_t pc = uwf_run_reg(run, UWF_RIP);
		bool steps = uwf_run_follows_jump(run) || stepped || counts_steps;
		struct uwf_halt halt =
			uwf_answers_resume(run, steps ? UWF_SANDBOX_STEP : UWF_SANDBOX_RUN);
		if (halt.kind == UWF_HALT_LOST)
			return;
		if (stepped && uwf_run_reg(run, UWF_RIP) != stepped->range.start)
			uwf_trap_lift(UWF_TAKE(stepped), sandbox, false);
		if (uwf_run_take_breakpoint(run, halt))
			continue;
		if (!counts_steps || halt.kind == UWF_HALT_FAULT)
			run->busy_microseconds += halt.kind == UWF_HALT_TICK ? UWF_TICK_MICROSECONDS
									     : HALT_MICROSECONDS;
		// The program's handler for a fault has jumped out of it.
		if (!uwf_range_has(run->fault_stack, uwf_run_reg(run, UWF_RSP)) &&
		    !uwf_run_has_switched_stacks(run))
			uwf_incident_clear(&run->fault_incident);
		if (has_left(run))
			run->over = true;
		else if (halt.kind == UWF_HALT_CALL)
			uwf_run_answer_call(run);
		else if (halt.kind == UWF_HALT_FAULT)
			stepped = on_fault(run, halt.fault, stepped);
		if (!run->over)
			uwf_reentry_advance(run, halt.kind, pc);
		if (!run->over)
			uwf_run_check_limits(run, limit_microseconds);
	}
}

static void prepare_bytes(struct uwf_pages *pages, struct uwf_range range, const uint8_t *bytes,
			  bool is_stack)
{
	for (uint64_t addr = uwf_page_floor(range.start); addr < uwf_range_end(range);
	     addr += UWF_PAGE_SIZE) {
		struct uwf_hot_page *hot = uwf_pages_prepare(pages, addr, is_stack);
		struct uwf_range part =
			uwf_range_overlap(range, (struct uwf_range){addr, UWF_PAGE_SIZE});
		if (hot)
			memcpy(hot->before + (part.start - addr),
			       bytes + (part.start - range.start), part.size);
	}
}

static void prepare_edit(struct uwf_handler_run *run, const struct uwf_edit *edit)
{
	struct uwf_range range = uwf_edit_range(edit);
	uint64_t recorded_sp = uwf_snapshot_sp(run->copy->snapshot);
	for (uint64_t addr = uwf_page_floor(range.start); range.size && addr < uwf_range_end(range);
	     addr += UWF_PAGE_SIZE) {
		// What lies between the frame and the recorded sp held nothing.
		bool is_free = !run->copy->entry.switches_stack && addr < recorded_sp &&
			       addr + UWF_PAGE_SIZE > run->copy->start.frame_addr;
		struct uwf_hot_page *hot = uwf_pages_prepare(&run->copy->pages, addr, is_free);
		if (hot)
			uwf_edit_apply(edit, (struct uwf_range){addr, UWF_PAGE_SIZE}, hot->before);
	}
}

static void prepare_case(struct uwf_handler_run *run, const struct uwf_edits *edits)
{
	struct uwf_copy *copy = run->copy;
	const struct uwf_handler_start *start = &copy->start;
	UWF_EACH(edit, edits->items, edits->count)
		prepare_edit(run, edit);
	prepare_bytes(&copy->pages, (struct uwf_range){start->frame_addr, start->frame.size},
		      start->frame.data, true);
	const uint32_t mark = UWF_ERRNO_MARK;
	struct uwf_range errno_range = {copy->entry.errno_addr, sizeof(mark)};
	if (errno_range.start && uwf_range_is_valid(errno_range))
		prepare_bytes(&copy->pages, errno_range, (const uint8_t *)&mark, false);
	uwf_pages_commit(&copy->pages);
	uwf_handler_start_enter(start, run->sandbox);
	uwf_surroundings_arrange(run);
}

static uint64_t time_limit(const struct uwf_copy *copy, const struct uwf_target_spec *limits,
			   enum uwf_care care)
{
	uint64_t full = limits->timeout_ms * 1000;
	uint64_t least =
		care == UWF_CARE_QUICK ? QUICK_LIMIT_MICROSECONDS : EXACT_LIMIT_MICROSECONDS;
	return care == UWF_CARE_PATIENT
		       ? full
		       : uwf_min(full, uwf_max(least, 2 * copy->longest_microseconds));
}

static void conclude(struct uwf_handler_run *run, struct uwf_attempt *attempt)
{
	struct uwf_incident *incidents[] = {
		[UWF_MOMENT_ENDING] = &run->ending_incident,
		[UWF_MOMENT_UNSAFE_CALL] = &run->unsafe_incident,
		[UWF_MOMENT_DEEPEST] = &run->deepest_incident,
	};
	run->seen.site_key = run->ending_incident.site_key;
	struct uwf_incident *shown = incidents[uwf_judge_copy(&run->seen, &attempt->result)];
	free(run->seen.walk.frames);
	attempt->handler_state = shown ? UWF_TAKE(shown->handler_state) : NULL;
	for (size_t i = UWF_MOMENT_ENDING; i < UWF_COUNT(incidents); i++)
		uwf_incident_clear(incidents[i]);
	uwf_incident_clear(&run->fault_incident);
}

struct uwf_error *uwf_copy_run(struct uwf_copy *copy, const struct uwf_edits *edits,
			       const struct uwf_target_spec *limits, enum uwf_care care,
			       uint8_t filler, struct uwf_attempt *attempt)
{
	struct uwf_snapshot view;
	uwf_view_init(&view, copy->snapshot, edits, filler);
	struct uwf_handler_run run = {
		.copy = copy,
		.sandbox = copy->sandbox,
		.limits = limits,
		.exact = care != UWF_CARE_QUICK,
		.seen = {.view = &view, .allowed_calls = limits->allowed_calls},
		.mask = copy->entry.mask,
		.signal_stack = copy->snapshot->signal_stack,
	};
	view.gap = &run.seen.gap;
	memcpy(run.fault_actions, copy->entry.fault_actions, sizeof(run.fault_actions));
	copy->pages.filler = filler;
	uwf_reentry_plan(&run, edits);
	uwf_answers_begin(&run);
	if (run.exact)
		uwf_pages_cool(&copy->pages);
	uwf_run_prepare_breakpoints(&run);
	if (run.exact)
		uwf_traps_reset(&copy->traps, copy->sandbox);
	uwf_pages_begin(&copy->pages, run.exact);
	const char *obstacle =
		uwf_handler_start_plan(&copy->start, copy->snapshot, edits, filler, &copy->entry);
	run.deepest_addr = copy->start.frame_addr;
	if (obstacle) {
		uwf_pages_commit(&copy->pages);
		uwf_run_end(&run, UWF_RUN_UNTESTABLE, "%s", obstacle);
	} else {
		prepare_case(&run, edits);
		uwf_frames_begin(&run);
		drive(&run, time_limit(copy, limits, care));
		uwf_frames_end(&run);
		uwf_pages_collect(&copy->pages);
		uwf_run_observe(&run);
	}
	conclude(&run, attempt);
	if (!attempt->result.abandoned && !edits->count)
		copy->longest_microseconds =
			uwf_max(copy->longest_microseconds, run.busy_microseconds);

	const struct uwf_error *err = copy->sandbox->err;
	if (!err)
		return NULL;
	struct uwf_error *repeated = uwf_error_create("%s", err->message);
	return err->hint ? uwf_error_hint(repeated, "%s", err->hint) : repeated;
}

void uwf_attempt_deinit(struct uwf_attempt *attempt)
{
	uwf_result_deinit(&attempt->result);
	uwf_snapshot_unref(attempt->handler_state);
}
