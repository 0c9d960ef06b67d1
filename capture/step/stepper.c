#include "capture/step/stepper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// The si_code of the stop at a handler's first instruction, after a step that delivered a signal.
#define TRAP_HANDLER_ENTERED SIGTRAP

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
		free(track);
		return;
	}
}

struct uwf_error *uwf_stepper_init(struct uwf_stepper *stepper, const char *function,
				   struct uwf_watcher watcher)
{
	*stepper = (struct uwf_stepper){.watcher = watcher, .finder.function = function};
	return uwf_disassembler_create(&stepper->disassembler);
}

void uwf_stepper_deinit(struct uwf_stepper *stepper)
{
	while (stepper->track_count)
		uwf_stepper_forget(stepper, stepper->tracks[0]->thread);
	free(stepper->tracks);
	uwf_entry_finder_deinit(&stepper->finder);
	if (stepper->disassembler)
		uwf_disassembler_destroy(stepper->disassembler);
	uwf_error_destroy(stepper->err);
	*stepper = (struct uwf_stepper){0};
}

/** Unblock SIGTRAP while stepping, or the kernel would reset the program's handler. */
static void borrow_mask(struct uwf_track *track)
{
	if (track->must_check_mask)
		track->owes_trap_block = uwf_ptrace_block_trap(track->thread->tid, false);
	track->must_check_mask = false;
}

static void return_mask(struct uwf_track *track)
{
	if (track->owes_trap_block)
		uwf_ptrace_block_trap(track->thread->tid, true);
	track->owes_trap_block = false;
	track->must_check_mask = true;
}

static void arm(struct uwf_stepper *stepper, struct uwf_track *track)
{
	const struct uwf_entries *entries = &track->entries;
	track->entries = uwf_entries_find(&stepper->finder, track->thread->tid);
	track->is_armed = stepper->has_searched = true;
	uint64_t addrs[UWF_BREAKPOINT_MAX];
	memcpy(addrs, entries->addrs, sizeof(entries->addrs));
	addrs[entries->count] = entries->loader_addr;
	if (!uwf_cpu_set_breakpoints(track->thread->tid, addrs,
				     entries->count + !!entries->loader_addr) &&
	    errno != ESRCH && !stepper->err)
		stepper->err =
			uwf_error_hint(uwf_error_from_errno("cannot set a hardware breakpoint"),
				       "Stepping needs the processor's debug registers, which some "
				       "sandboxes hide.");
}

static void on_modules_changed(struct uwf_stepper *stepper, struct uwf_track *track)
{
	struct uwf_entries before = track->entries;
	arm(stepper, track);
	if (memcmp(&before, &track->entries, sizeof(before)) == 0)
		return;
	for (size_t i = 0; i < stepper->track_count; i++) {
		struct uwf_track *other = stepper->tracks[i];
		if (other == track || other->thread->pid != track->thread->pid)
			continue;
		other->is_armed = false;
		// One that is being stepped will stop by itself.
		if (!other->shadow.count)
			uwf_tracer_interrupt(other->thread);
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
	stepper->watcher.arrive(stepper->watcher.context, track);
}

static void push_entry(struct uwf_track *track)
{
	uint64_t sp = track->cpu.at.sp;
	uwf_shadow_push_call(&track->shadow, uwf_cpu_return_addr(track->thread->tid, sp), sp);
}

static void on_breakpoint(struct uwf_stepper *stepper, struct uwf_track *track)
{
	struct uwf_cpu_state now;
	if (!uwf_cpu_read(track->thread->tid, &now))
		return;
	if (now.at.pc == track->entries.loader_addr)
		on_modules_changed(stepper, track);
	for (size_t i = 0; i < track->entries.count && !track->shadow.count; i++) {
		if (track->entries.addrs[i] != now.at.pc)
			continue;
		track->cpu = now;
		stepper->call_count++;
		push_entry(track);
		arrive(stepper, track);
	}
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
	else
		step.switches = uwf_shadow_follow(shadow, &step.instruction, step.from, now.at);
	if (step.instruction.pushes_flags)
		uwf_cpu_clean_pushed_flags(track->thread->tid, now.at.sp);
	stepper->watcher.retire(stepper->watcher.context, track, &step);
	if (shadow->count)
		arrive(stepper, track);
	else
		leave(stepper, track);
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
	advance(stepper, track, info.si_code == TRAP_HANDLER_ENTERED);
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

enum uwf_resume uwf_stepper_proceed(struct uwf_stepper *stepper, struct uwf_thread *thread,
				    bool enters_handler)
{
	struct uwf_track *track = find_track(stepper, thread);
	if (track->may_restart)
		notice_restart(stepper, track);
	// Run a system call without stepping, so that it sees the program's own flags and mask.
	enum uwf_resume how = UWF_RESUME_STEP;
	if (!track->shadow.count)
		how = track->is_armed ? UWF_RESUME_RUN : UWF_RESUME_STEP;
	else if (track->instruction.kind == UWF_INSTRUCTION_SYSCALL && !enters_handler)
		how = UWF_RESUME_TO_SYSCALL;
	track->was_stepped = how == UWF_RESUME_STEP;
	if (track->was_stepped && !enters_handler)
		borrow_mask(track);
	else
		return_mask(track);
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
	return_mask(track);
	if (track->shadow.count)
		leave(stepper, track);
	return true;
}
