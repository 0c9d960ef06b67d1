#include "replay/in_place/run.h"

#include "core/arch_x86_64.h"
#include "core/random.h"
#include "core/text.h"

#include <signal.h>
#include <string.h>

enum {
	QUICK_LIMIT_MICROSECONDS = 20000,
	EXACT_LIMIT_MICROSECONDS = 50000,
	// A halt takes far longer than what it stands for, so it is counted and not timed.
	HALT_MICROSECONDS = 20,
	SCENE_MAX_SIZE = 1 << 20,
	// No frame is so large that it skips this.
	STACK_MAX_SIZE = 256 << 20,
	// No error has this number, so a handler that sets errno at all is seen to.
	ERRNO_MARK = 0x5afe,
};

static struct uwf_snapshot *take_scene(const struct uwf_handler_run *run)
{
	const struct uwf_copy *copy = run->copy;
	struct uwf_snapshot *scene = uwf_snapshot_create(copy->snapshot->arch);
	scene->layout = uwf_layout_ref(copy->snapshot->layout);
	for (unsigned reg = 0; reg <= UWF_RIP; reg++)
		uwf_regs_set(&scene->regs, reg, uwf_run_reg(run, reg));
	uint64_t sp = uwf_run_reg(run, UWF_RSP), end = copy->arrival.frame_addr;
	// A null return address ends the walk at the handler.
	uwf_memory_add(&scene->memory, (struct uwf_range){end, UWF_WORD_SIZE},
		       (const uint8_t[UWF_WORD_SIZE]){0});
	if (end - sp > STACK_MAX_SIZE)
		end = sp + SCENE_MAX_SIZE / 16;
	// Whatever the handler has stored is in a hot page, and a large frame is mostly in none.
	struct uwf_range stack =
		uwf_range_between(sp - uwf_min(sp, scene->arch->red_zone_size), end);
	for (size_t i = copy->pages.hot_count;
	     i-- && uwf_memory_size(&scene->memory) < SCENE_MAX_SIZE;) {
		uint8_t buf[UWF_PAGE_SIZE];
		struct uwf_range part = uwf_range_overlap(
			stack, (struct uwf_range){copy->pages.hot[i]->addr, UWF_PAGE_SIZE});
		if (part.size && uwf_puppet_read(run->puppet, part.start, buf, part.size))
			uwf_memory_add(&scene->memory, part, buf);
	}
	return scene;
}

void uwf_incident_clear(struct uwf_incident *incident)
{
	uwf_snapshot_unref(incident->scene);
	*incident = (struct uwf_incident){0};
}

void uwf_run_note(struct uwf_handler_run *run, struct uwf_incident *incident)
{
	uwf_incident_clear(incident);
	// Two callers of one function nearly always differ in how much stack they use.
	uint64_t depth = run->copy->arrival.frame_addr - uwf_run_reg(run, UWF_RSP);
	uint64_t pc = uwf_run_reg(run, UWF_RIP);
	bool is_code = uwf_pages_flags(&run->copy->pages, pc) & UWF_MAP_EXEC;
	*incident = (struct uwf_incident){
		true, uwf_mix(is_code ? pc % UWF_PAGE_SIZE : 0, uwf_min(depth, 1 << 20) << 12),
		run->exact ? take_scene(run) : NULL};
}

static void end_with(struct uwf_handler_run *run, enum uwf_verdict verdict, const char *format,
		     va_list args) __attribute__((format(printf, 3, 0)));

static void end_with(struct uwf_handler_run *run, enum uwf_verdict verdict, const char *format,
		     va_list args)
{
	if (run->over)
		return;
	struct uwf_attempt *attempt = run->attempt;
	struct uwf_bytes detail = {0};
	uwf_bytes_vprintf(&detail, format, args);
	run->over = true;
	attempt->result.verdict = verdict;
	attempt->result.detail = uwf_bytes_text(&detail);
	// Where a hang is interrupted is a matter of chance.
	if (!uwf_verdict_is_failure(verdict) || verdict == UWF_VERDICT_HANG)
		return;
	struct uwf_incident incident = {0};
	uwf_run_note(run, &incident);
	attempt->site_key = incident.site_key;
	attempt->scene = incident.scene;
}

void uwf_run_end(struct uwf_handler_run *run, enum uwf_verdict verdict, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	end_with(run, verdict, format, args);
	va_end(args);
}

void uwf_run_crash(struct uwf_handler_run *run, struct uwf_fault fault)
{
	if (run->over)
		return;
	if (!run->fault_incident.happened) {
		uwf_run_note(run, &run->fault_incident);
		run->fault = fault;
	}
	run->over = true;
	run->attempt->result.verdict = UWF_VERDICT_CRASH;
	run->attempt->result.fault = run->fault;
	run->attempt->site_key = run->fault_incident.site_key;
	run->attempt->scene = UWF_TAKE(run->fault_incident.scene);
}

void uwf_run_give_up(struct uwf_handler_run *run, enum uwf_verdict verdict, const char *format, ...)
{
	if (run->fault_incident.happened)
		uwf_run_crash(run, run->fault);
	va_list args;
	va_start(args, format);
	end_with(run, verdict, format, args);
	va_end(args);
}

/** As on the way into a fault handler, or into rr's system call hook. */
static bool has_switched_stacks(const struct uwf_handler_run *run)
{
	// A stack that is still empty has sp just past its end.
	uint64_t addr = uwf_run_reg(run, UWF_RSP) - 1, frame_addr = run->copy->arrival.frame_addr;
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(run->copy->snapshot->layout, addr);
	if (mapping && mapping->flags & UWF_MAP_WRITE && !uwf_range_has(mapping->range, frame_addr))
		return true;
	return addr - run->puppet->stubs_addr < UWF_STUBS_SIZE ||
	       (uwf_range_has(run->signal_stack, addr) &&
		!uwf_range_has(run->signal_stack, frame_addr));
}

bool uwf_run_is_stack(const struct uwf_handler_run *run, uint64_t addr)
{
	// A call or a push faults just below sp, and a leaf function works in the red zone.
	uint64_t sp = uwf_run_reg(run, UWF_RSP), frame_addr = run->copy->arrival.frame_addr;
	uint64_t slack = uwf_arch_x86_64.red_zone_size + UWF_WORD_SIZE;
	return !has_switched_stacks(run) && addr < frame_addr && addr + slack >= sp &&
	       frame_addr - sp <= STACK_MAX_SIZE;
}

uint64_t uwf_run_allowed_size(const struct uwf_handler_run *run)
{
	return uwf_min(run->copy->arrival.free_size, run->limits->stack_budget_size);
}

/** The scene is kept of the deepest point so far, until one is over the limit. */
static void note_depth(struct uwf_handler_run *run, uint64_t addr)
{
	uint64_t frame_addr = run->copy->arrival.frame_addr;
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
	uwf_puppet_read(run->puppet, uwf_run_reg(run, UWF_RSP), &caller, sizeof(caller));
	if (!run->unsafe_incident.happened && !is_runtime_code(run, caller)) {
		uwf_run_note(run, &run->unsafe_incident);
		run->unsafe_addr = trap->range.start;
	}
	uwf_trap_lift(trap, run->puppet, true);
	return run->exact && !run->unsafe_incident.happened ? trap : NULL;
}

static bool emulate_counter(struct uwf_handler_run *run)
{
	uint8_t code[3] = {0};
	uint64_t *value = run->puppet->regs.value;
	uwf_puppet_read(run->puppet, value[UWF_RIP], code, sizeof(code));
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
	if (cause == UWF_FAULT_REAL && is_stack)
		uwf_run_end(run, UWF_VERDICT_STACK, "it ran off the end of its stack");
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
	return copy->entry.switches_stack || sp > copy->arrival.frame_addr + UWF_WORD_SIZE;
}

static void drive(struct uwf_handler_run *run, uint64_t limit_microseconds)
{
	struct uwf_puppet *puppet = run->puppet;
	for (struct uwf_trap *stepped = NULL; !run->over && !run->copy->pages.gap.found;) {
		struct uwf_halt halt =
			puppet->resume(puppet, stepped ? UWF_PACE_STEP : UWF_PACE_RUN);
		if (halt.kind == UWF_HALT_LOST)
			return;
		if (stepped && uwf_run_reg(run, UWF_RIP) != stepped->range.start)
			uwf_trap_lift(UWF_TAKE(stepped), puppet, false);
		run->busy_microseconds +=
			halt.kind == UWF_HALT_TICK ? UWF_TICK_MICROSECONDS : HALT_MICROSECONDS;
		// The program's handler for a fault has jumped out of it.
		if (!uwf_range_has(run->fault_stack, uwf_run_reg(run, UWF_RSP)) &&
		    !has_switched_stacks(run))
			uwf_incident_clear(&run->fault_incident);
		if (has_left(run))
			run->over = run->attempt->finished = true;
		else if (halt.kind == UWF_HALT_CALL)
			uwf_run_answer_call(run);
		else if (halt.kind == UWF_HALT_FAULT)
			stepped = on_fault(run, halt.fault, stepped);
		if (!run->over)
			uwf_run_check_limits(run, limit_microseconds);
	}
}

static void stage_bytes(struct uwf_pages *pages, struct uwf_range range, const uint8_t *bytes,
			bool is_stack)
{
	for (uint64_t addr = uwf_page_floor(range.start); addr < uwf_range_end(range);
	     addr += UWF_PAGE_SIZE) {
		struct uwf_hot_page *hot = uwf_pages_stage(pages, addr, is_stack);
		struct uwf_range part =
			uwf_range_overlap(range, (struct uwf_range){addr, UWF_PAGE_SIZE});
		if (hot)
			memcpy(hot->before + (part.start - addr),
			       bytes + (part.start - range.start), part.size);
	}
}

static void stage_edit(struct uwf_handler_run *run, const struct uwf_edit *edit)
{
	struct uwf_range range = uwf_edit_range(edit);
	uint64_t recorded_sp = uwf_snapshot_sp(run->copy->snapshot);
	for (uint64_t addr = uwf_page_floor(range.start); range.size && addr < uwf_range_end(range);
	     addr += UWF_PAGE_SIZE) {
		// What lies between the frame and the recorded sp held nothing.
		bool is_free = !run->copy->entry.switches_stack && addr < recorded_sp &&
			       addr + UWF_PAGE_SIZE > run->copy->arrival.frame_addr;
		struct uwf_hot_page *hot = uwf_pages_stage(&run->copy->pages, addr, is_free);
		if (hot)
			uwf_edit_apply(edit, (struct uwf_range){addr, UWF_PAGE_SIZE}, hot->before);
	}
}

static void stage_case(struct uwf_handler_run *run, const struct uwf_edits *edits)
{
	struct uwf_copy *copy = run->copy;
	const struct uwf_arrival *arrival = &copy->arrival;
	for (size_t i = 0; i < edits->count; i++)
		stage_edit(run, &edits->items[i]);
	stage_bytes(&copy->pages, (struct uwf_range){arrival->frame_addr, arrival->frame.size},
		    arrival->frame.data, true);
	struct uwf_range errno_range = {copy->entry.errno_addr, sizeof(run->errno_before)};
	run->errno_before = ERRNO_MARK;
	if (errno_range.start && uwf_range_is_valid(errno_range))
		stage_bytes(&copy->pages, errno_range, (const uint8_t *)&run->errno_before, false);
	uwf_pages_commit(&copy->pages);
	run->puppet->regs = arrival->regs;
	run->puppet->regs.value[UWF_R11] = arrival->regs.value[UWF_RIP];
	run->puppet->regs.value[UWF_RIP] = uwf_stub_addr(run->puppet, UWF_STUB_ENTER);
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

struct uwf_error *uwf_copy_run(struct uwf_copy *copy, const struct uwf_edits *edits,
			       const struct uwf_target_spec *limits, enum uwf_care care,
			       uint8_t filler, struct uwf_attempt *attempt)
{
	struct uwf_handler_run run = {
		.copy = copy,
		.puppet = copy->puppet,
		.limits = limits,
		.exact = care != UWF_CARE_QUICK,
		.attempt = attempt,
		.mask = copy->entry.mask,
		.signal_stack = copy->snapshot->signal_stack,
	};
	memcpy(run.fault_actions, copy->entry.fault_actions, sizeof(run.fault_actions));
	copy->pages.filler = filler;
	if (run.exact) {
		uwf_pages_cool(&copy->pages);
		uwf_traps_reset(&copy->traps, copy->puppet);
	}
	uwf_pages_begin(&copy->pages);
	const char *obstacle =
		uwf_arrival_plan(&copy->arrival, copy->snapshot, edits, filler, &copy->entry);
	run.deepest_addr = copy->arrival.frame_addr;
	if (obstacle) {
		uwf_pages_commit(&copy->pages);
		uwf_run_end(&run, UWF_VERDICT_INCOMPLETE, "%s", obstacle);
	} else {
		stage_case(&run, edits);
		drive(&run, time_limit(copy, limits, care));
		uwf_pages_collect(&copy->pages);
		uwf_run_judge(&run);
	}
	if (attempt->finished && !edits->count)
		copy->longest_microseconds =
			uwf_max(copy->longest_microseconds, run.busy_microseconds);
	uwf_incident_clear(&run.fault_incident);
	uwf_incident_clear(&run.unsafe_incident);
	uwf_incident_clear(&run.deepest_incident);
	const struct uwf_error *err = copy->puppet->err;
	if (!err)
		return NULL;
	struct uwf_error *repeated = uwf_error_create("%s", err->message);
	return err->hint ? uwf_error_hint(repeated, "%s", err->hint) : repeated;
}
