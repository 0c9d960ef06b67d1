#include "capture/step/stepper.h"

#include "process/ptrace/cpu.h"
#include "process/ptrace/tracee.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// Go sends SIGURG again as soon as its handler has run, which would leave no time for any step.
enum { UNPREEMPTED_STEPS = 1024 };

static void leave(struct uwf_stepper *stepper, struct uwf_track *track)
{
	stepper->watcher.leave(stepper->watcher.context, track);
	track->shadow.count = 0;
}

/** NULL if the stepper has not seen a stop of @thread yet. */
static struct uwf_track *find_track(const struct uwf_stepper *stepper,
				    const struct uwf_thread *thread)
{
	for (size_t i = 0; i < stepper->track_count; i++)
		if (stepper->tracks[i]->thread == thread)
			return stepper->tracks[i];
	return NULL;
}

void uwf_stepper_forget(struct uwf_stepper *stepper, const struct uwf_thread *thread)
{
	for (size_t i = 0; i < stepper->track_count; i++) {
		struct uwf_track *track = stepper->tracks[i];
		if (track->thread != thread)
			continue;
		if (track->shadow.count)
			leave(stepper, track);
		stepper->tracks[i] = stepper->tracks[--stepper->track_count];
		uwf_shadow_deinit(&track->shadow);
		uwf_jit_thread_deinit(&track->jit);
		free(track);
		return;
	}
}

struct uwf_error *uwf_stepper_init(struct uwf_stepper *stepper, const char *function,
				   struct uwf_jit *jit, struct uwf_watcher watcher)
{
	*stepper = (struct uwf_stepper){.watcher = watcher};
	UWF_TRY(uwf_disassembler_create(&stepper->disassembler));
	stepper->finder = (struct uwf_entry_finder){
		.function = function, .jit = jit, .disassembler = stepper->disassembler};
	return NULL;
}

void uwf_stepper_deinit(struct uwf_stepper *stepper)
{
	while (stepper->track_count)
		uwf_stepper_forget(stepper, stepper->tracks[0]->thread);
	free(stepper->tracks);
	uwf_parked_calls_deinit(&stepper->parked);
	uwf_entry_finder_deinit(&stepper->finder);
	if (stepper->disassembler)
		uwf_disassembler_destroy(stepper->disassembler);
	uwf_error_destroy(stepper->err);
	*stepper = (struct uwf_stepper){0};
}

static void set_breakpoints(struct uwf_stepper *stepper, struct uwf_track *track)
{
	const struct uwf_entries *entries = &track->entries;
	memcpy(track->breakpoints, entries->addrs, sizeof(entries->addrs));
	track->breakpoints[entries->count] = entries->loader_addr;
	track->breakpoint_count =
		uwf_parked_calls_watch(&stepper->parked, track->thread->pid, track->breakpoints,
				       entries->count + !!entries->loader_addr, UWF_BREAKPOINT_MAX);
	if (!uwf_cpu_set_breakpoints(track->thread->tid, track->breakpoints,
				     track->breakpoint_count) &&
	    errno != ESRCH && !stepper->err)
		stepper->err =
			uwf_error_hint(uwf_error_from_errno("cannot set a hardware breakpoint"),
				       "Stepping needs the processor's debug registers, which some "
				       "sandboxes hide.");
}

static struct uwf_entries find_entries(struct uwf_stepper *stepper, const struct uwf_track *track)
{
	return uwf_entries_find(&stepper->finder, track->thread->pid, track->thread->tid);
}

static void arm(struct uwf_stepper *stepper, struct uwf_track *track)
{
	track->entries = find_entries(stepper, track);
	track->is_armed = stepper->has_searched = true;
	set_breakpoints(stepper, track);
}

static void arm_soon(struct uwf_track *track)
{
	// One that is being stepped will stop by itself.
	if (track->is_armed && !track->shadow.count)
		uwf_tracer_interrupt(track->thread);
	track->is_armed = false;
}

static void spread_entries(struct uwf_stepper *stepper, pid_t pid,
			   const struct uwf_entries *entries)
{
	for (size_t i = 0; i < stepper->track_count; i++) {
		struct uwf_track *track = stepper->tracks[i];
		if (track->thread->pid == pid &&
		    memcmp(&track->entries, entries, sizeof(*entries)) != 0)
			arm_soon(track);
	}
}

static void on_modules_changed(struct uwf_stepper *stepper, struct uwf_track *track)
{
	arm(stepper, track);
	spread_entries(stepper, track->thread->pid, &track->entries);
}

void uwf_stepper_poll(struct uwf_stepper *stepper)
{
	for (size_t i = 0; i < stepper->track_count; i++) {
		const struct uwf_track *track = stepper->tracks[i];
		pid_t pid = track->thread->pid;
		if (UWF_FIND(earlier, stepper->tracks, i, (*earlier)->thread->pid == pid))
			continue;
		struct uwf_entries entries = find_entries(stepper, track);
		spread_entries(stepper, pid, &entries);
	}
}

static void decode(struct uwf_stepper *stepper, struct uwf_track *track)
{
	uint8_t code[UWF_INSTRUCTION_MAX_SIZE];
	size_t size = uwf_thread_read(track->thread->tid, track->cpu.at.pc, code, sizeof(code));
	track->instruction = uwf_disassembler_decode(stepper->disassembler, code, size);
}

static void arrive(struct uwf_stepper *stepper, struct uwf_track *track)
{
	decode(stepper, track);
	if (!track->resolver_addr)
		stepper->watcher.arrive(stepper->watcher.context, track);
}

static void push_entry(struct uwf_track *track)
{
	uint64_t sp = track->cpu.at.sp;
	uwf_shadow_push_call(&track->shadow, uwf_cpu_return_addr(track->thread->tid, sp), sp);
}

static void begin_call(struct uwf_stepper *stepper, struct uwf_track *track, bool is_resolver)
{
	enum uwf_runtime runtime = track->entries.runtime;
	pid_t tid = track->thread->tid;
	bool is_go =
		runtime == UWF_RUNTIME_GO && stepper->watcher.follows_goroutines && !is_resolver;
	stepper->call_count += !is_resolver;
	track->resolver_addr = is_resolver ? track->cpu.at.pc : 0;
	track->goroutine = is_go ? uwf_goroutine_find(tid) : (struct uwf_goroutine){0};
	track->jit.tid = tid;
	track->jit.is_hotspot = runtime == UWF_RUNTIME_HOTSPOT;
	track->shadow.has_jit = track->jit.is_hotspot || runtime == UWF_RUNTIME_OTHER_JIT;
	push_entry(track);
}

/** Lets the thread run, until some thread is @at the place where the call goes on. */
static void park(struct uwf_stepper *stepper, struct uwf_track *track, struct uwf_frame at)
{
	pid_t pid = track->thread->pid;
	uwf_parked_calls_add(&stepper->parked,
			     (struct uwf_parked_call){pid, track->goroutine, at, track->shadow});
	track->shadow = (struct uwf_shadow){0};
	leave(stepper, track);
	set_breakpoints(stepper, track);
	uwf_cpu_clear_resume_flag(track->thread->tid);
	for (size_t i = 0; i < stepper->track_count; i++) {
		struct uwf_track *other = stepper->tracks[i];
		if (other != track && other->thread->pid == pid &&
		    !UWF_FIND(addr, other->breakpoints, other->breakpoint_count, *addr == at.pc))
			arm_soon(other);
	}
}

static bool unpark(struct uwf_stepper *stepper, struct uwf_track *track)
{
	struct uwf_parked_call call;
	if (!uwf_parked_calls_take(&stepper->parked, track->thread->pid, track->thread->tid,
				   track->cpu.at, &call))
		return false;
	uwf_shadow_deinit(&track->shadow);
	track->shadow = call.shadow;
	track->goroutine = call.goroutine;
	track->resolver_addr = 0;
	return true;
}

static void on_breakpoint(struct uwf_stepper *stepper, struct uwf_track *track)
{
	struct uwf_cpu_state now;
	if (!uwf_cpu_read(track->thread->tid, &now))
		return;
	const struct uwf_entries *entries = &track->entries;
	if (now.at.pc == entries->loader_addr)
		on_modules_changed(stepper, track);
	if (track->shadow.count)
		return;
	track->cpu = now;
	const uint64_t *entry = UWF_FIND(addr, entries->addrs, entries->count, *addr == now.at.pc);
	if (!unpark(stepper, track) && entry)
		begin_call(stepper, track,
			   entry >= entries->addrs + entries->count - entries->resolver_count);
	// The breakpoint of a call that has gone on is taken away when it is next hit.
	if (!entry)
		set_breakpoints(stepper, track);
	track->unpreempted_count = track->shadow.step_count + UNPREEMPTED_STEPS;
	if (track->shadow.count)
		arrive(stepper, track);
}

static void note_choice(struct uwf_stepper *stepper, struct uwf_track *track)
{
	struct uwf_regs regs;
	if (!uwf_ptrace_read_regs(track->thread->tid, &regs))
		return;
	uwf_entry_finder_note_choice(
		&stepper->finder,
		(struct uwf_choice){track->resolver_addr, regs.value[UWF_RESULT_REG]});
	on_modules_changed(stepper, track);
}

/** After a step. A function that leaves the goroutine's stack comes back to its caller. */
static void go_on(struct uwf_stepper *stepper, struct uwf_track *track)
{
	struct uwf_shadow *shadow = &track->shadow;
	if (shadow->count && track->goroutine.addr &&
	    !uwf_range_has(track->goroutine.stack, track->cpu.at.sp) && --shadow->count)
		park(stepper, track, shadow->frames[shadow->count].resume);
	else if (shadow->count)
		arrive(stepper, track);
	else if (track->resolver_addr)
		note_choice(stepper, track);
	else
		leave(stepper, track);
}

static void enter_handler(struct uwf_track *track)
{
	track->shadow.step_count++;
	pid_t tid = track->thread->tid;
	struct uwf_frame slots = uwf_cpu_locate_interrupted(track->cpu.at.sp);
	uwf_shadow_push(&track->shadow, (struct uwf_shadow_frame){
						.kind = UWF_SHADOW_SIGNAL,
						.resume = {uwf_thread_read_word(tid, slots.pc),
							   uwf_thread_read_word(tid, slots.sp)},
						.pc_addr = slots.pc,
						.sp_addr = slots.sp,
					});
	if (track->shadow.count)
		push_entry(track);
}

static void advance(struct uwf_stepper *stepper, struct uwf_track *track, bool enters_handler)
{
	struct uwf_shadow *shadow = &track->shadow;
	struct uwf_cpu_state now;
	if (!shadow->count || !uwf_cpu_read(track->thread->tid, &now) ||
	    (now.restarts && !enters_handler))
		return;
	struct uwf_step step = {.from = track->cpu.at,
				.enters_handler = enters_handler,
				.left_serial = shadow->frames[shadow->count - 1].serial};
	if (!enters_handler)
		step.instruction = track->instruction;
	bool is_sigreturn =
		step.instruction.kind == UWF_INSTRUCTION_SYSCALL && track->cpu.asks_sigreturn;
	track->cpu = now;
	if (enters_handler)
		enter_handler(track);
	else if (is_sigreturn)
		step.switches = uwf_shadow_follow_sigreturn(shadow, now.at);
	else if (shadow->has_jit)
		step.switches = uwf_jit_calls_follow(&track->jit, shadow, &step.instruction,
						     step.from, now.at);
	else
		step.switches = uwf_shadow_follow(shadow, &step.instruction, step.from, now.at);
	if (step.instruction.pushes_flags)
		uwf_cpu_clean_pushed_flags(track->thread->tid, now.at.sp);
	track->changes.has_popped_flags |= step.instruction.pops_flags;
	if (!track->resolver_addr)
		stepper->watcher.retire(stepper->watcher.context, track, &step);
	go_on(stepper, track);
}

static bool on_trap(struct uwf_stepper *stepper, struct uwf_track *track)
{
	siginfo_t info;
	if (!uwf_ptrace_read_siginfo(track->thread->tid, &info))
		return false;
	if (info.si_code == TRAP_HWBKPT) {
		on_breakpoint(stepper, track);
		track->is_armed = !uwf_cpu_lift_breakpoints(track->thread->tid);
		return true;
	}
	if (!track->was_stepped || info.si_code <= 0 || info.si_code == SI_KERNEL)
		return false;
	// The processor may report a step and the breakpoint after it as one trap.
	if ((uint64_t)info.si_addr == track->entries.loader_addr)
		on_modules_changed(stepper, track);
	advance(stepper, track, info.si_code == UWF_TRAP_HANDLER_ENTERED);
	return true;
}

bool uwf_stepper_handle(struct uwf_stepper *stepper, struct uwf_thread *thread,
			const struct uwf_stop *stop)
{
	struct uwf_track *track = find_track(stepper, thread);
	if (!track)
		track = *UWF_APPEND(stepper->tracks, stepper->track_count) =
			uwf_alloc_copy(&(struct uwf_track){.thread = thread}, sizeof(*track));
	if (!track->is_armed)
		arm(stepper, track);
	if (stop->kind == UWF_STOP_SIGNAL && stop->signal == SIGTRAP && on_trap(stepper, track))
		return true;
	if (!track->shadow.count || uwf_repair_is_under_way(&thread->repair))
		return false;
	if (stop->kind != UWF_STOP_SYSCALL) {
		track->may_restart = true;
		return false;
	}
	track->in_kernel = !track->in_kernel;
	if (!track->in_kernel)
		advance(stepper, track, false);
	return true;
}

/** A system call that failed with EINTR may since have been set up to restart. */
static void notice_restart(struct uwf_stepper *stepper, struct uwf_track *track)
{
	struct uwf_cpu_state now;
	track->may_restart = false;
	if (track->in_kernel || !uwf_cpu_read(track->thread->tid, &now) || !now.restarts)
		return;
	track->cpu = now;
	decode(stepper, track);
}

/** A system call may be restarted or not, and either way the next instruction follows it. */
static void park_for_handler(struct uwf_stepper *stepper, struct uwf_track *track)
{
	struct uwf_frame at = track->cpu.at;
	at.pc += track->instruction.kind == UWF_INSTRUCTION_SYSCALL ? track->instruction.size : 0;
	park(stepper, track, at);
}

enum uwf_resume uwf_stepper_proceed(struct uwf_stepper *stepper, struct uwf_thread *thread,
				    bool enters_handler)
{
	struct uwf_track *track = find_track(stepper, thread);
	if (track->may_restart)
		notice_restart(stepper, track);
	if (enters_handler && track->shadow.count && track->goroutine.addr)
		park_for_handler(stepper, track);
	// Run a system call without stepping, so that it sees the program's own flags and mask.
	enum uwf_resume how = UWF_RESUME_STEP;
	if (!track->shadow.count)
		how = track->is_armed ? UWF_RESUME_RUN : UWF_RESUME_STEP;
	else if (track->instruction.kind == UWF_INSTRUCTION_SYSCALL && !enters_handler)
		how = UWF_RESUME_TO_SYSCALL;
	track->was_stepped = how == UWF_RESUME_STEP;
	bool holds = track->goroutine.addr && track->shadow.step_count < track->unpreempted_count;
	if (track->was_stepped && !enters_handler)
		uwf_step_changes_make(&track->changes, thread->tid, holds ? SIGURG : 0);
	else
		uwf_step_changes_undo(&track->changes, thread->tid);
	return how;
}

bool uwf_stepper_release(struct uwf_stepper *stepper, struct uwf_thread *thread)
{
	struct uwf_track *track = find_track(stepper, thread);
	uwf_cpu_set_breakpoints(thread->tid, NULL, 0);
	track->entries = (struct uwf_entries){0};
	track->was_stepped = uwf_ptrace_has_trap_pending(thread->tid);
	if (track->was_stepped)
		return false;
	uwf_step_changes_undo(&track->changes, thread->tid);
	if (track->shadow.count)
		leave(stepper, track);
	return true;
}
