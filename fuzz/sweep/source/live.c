#include "fuzz/sweep/source/live.h"

#include "fuzz/sweep/handler/bursts.h"
#include "fuzz/sweep/source/process.h"
#include "fuzz/sweep/source/shared_cpu.h"
#include "process/ptrace/cpu.h"
#include "process/ptrace/tracer.h"

#include <stdlib.h>
#include <sys/syscall.h>

// Mappings and signal settings change mostly near new code. So after each breakpoint this many
// system calls are watched, and then they run at full speed again.
enum { WATCHED_CALL_COUNT = 256 };
enum { DAEMON_SECONDS = 2 };
// How often threads are looked at for a burst, and one whose process has no generated code.
#define BURST_POLL_SECONDS 0.001
#define BURST_RETRY_SECONDS 0.02

struct live {
	struct uwf_sweep *sweep;
	struct uwf_tracer tracer;
	struct uwf_shared_cpu shared_cpu;
	bool is_leaving;
	/** When the program last ran or that count last grew. */
	uint64_t instruction_count;
	double busy_seconds;
	bool wants_bursts, has_generated_code;
	double bursts_due;
};

/** The `data` of a thread. */
struct live_thread {
	struct uwf_visitor visitor;
	struct live *live;
	struct uwf_live_process *process;
	struct uwf_thread_signals signals;
	/** The system call that is under way, and its input. */
	struct uwf_syscall call;
	struct uwf_action call_input;
	unsigned watched_call_count;
	struct uwf_burst burst;
	/** The visitor wants a step. It was last resumed with one. This stop is a trap of ours. */
	bool steps, was_stepped, is_at_trap;
};

static struct uwf_snapshot *take(struct uwf_visitor *visitor, enum uwf_stack_extent extent)
{
	struct live_thread *own = (struct live_thread *)visitor;
	return uwf_live_process_snapshot(own->process, &visitor->thread.regs, extent);
}

static bool deliver(struct uwf_visitor *visitor, struct uwf_snapshot *snapshot,
		    struct uwf_handler_entry *entry)
{
	const struct live_thread *own = (struct live_thread *)visitor;
	if (entry)
		entry->thread_count = own->process->thread_count;
	return uwf_signals_deliver(&own->signals, own->live->sweep->options->signal, snapshot,
				   entry);
}

/** Any thread of process @pid that has had a stop, or NULL. */
static struct live_thread *find_sibling(const struct live *live, pid_t pid)
{
	struct uwf_thread **found = UWF_FIND(item, live->tracer.threads, live->tracer.thread_count,
					     (*item)->pid == pid && (*item)->data);
	return found ? (*found)->data : NULL;
}

/** @creator is the thread that started it, if that is known. */
static struct live_thread *adopt(struct live *live, struct uwf_thread *thread,
				 const struct live_thread *creator, bool has_called_exec)
{
	struct uwf_sweep *sweep = live->sweep;
	struct live_thread *sibling = has_called_exec ? NULL : find_sibling(live, thread->pid);
	if (!creator && !sibling && !has_called_exec)
		creator = find_sibling(live,
				       (pid_t)uwf_proc_stat_number(thread->tid, UWF_STAT_PARENT));
	struct live_thread *own = thread->data = uwf_alloc(1, sizeof(*own));
	own->live = live;
	own->process = sibling ? sibling->process
			       : uwf_live_process_create(sweep, thread->pid,
							 creator ? creator->process : NULL);
	own->process->thread_count++;
	own->process->tid = thread->tid;
	own->visitor = (struct uwf_visitor){
		&sweep->client,
		(uint32_t)thread->pid,
		(uint32_t)thread->tid,
		take,
		deliver,
		.thread.space = &own->process->space,
		.neighbours = {.on_settled = uwf_handler_check_settle, .context = &sweep->handler}};
	own->signals = (struct uwf_thread_signals){&own->process->signals, &own->process->space,
						   thread->pid, .tid = thread->tid};
	own->signals.stack = creator && !sibling ? creator->signals.stack : own->signals.stack;
	own->call.number = UINT64_MAX;
	own->watched_call_count = WATCHED_CALL_COUNT;
	if (live->is_leaving)
		uwf_space_release(&own->process->space);
	return own;
}

/** At the first stop of a thread that ran before it was traced, or has just called exec. */
static void meet(struct live_thread *own, bool is_attached)
{
	struct uwf_live_process *process = own->process;
	struct uwf_space *space = &process->space;
	bool is_first = !space->layout, was_released = space->is_released;
	// Its signal settings are asked for before any breakpoint can change them.
	space->is_released |= is_first;
	uwf_live_process_refresh(process);
	if (is_first)
		uwf_signals_reset(&own->signals);
	if (is_attached)
		uwf_signals_ask(&own->signals, own->live->sweep->options->signal, is_first);
	if (is_first && !was_released)
		uwf_space_plant_all(space);
	struct uwf_regs regs;
	if (!uwf_ptrace_read_regs(own->signals.tid, &regs))
		return;
	struct uwf_code_place place = uwf_space_locate(space, regs.value[uwf_arch_host()->pc_reg]);
	if (place.module && place.module->is_swept &&
	    !(*uwf_marks_at(place.module, place.offset) & UWF_MARK_VISITED))
		uwf_swept_code_plant(space->code, place);
}

static void on_syscall(struct live_thread *own)
{
	pid_t tid = own->signals.tid;
	if (!uwf_ptrace_read_syscall(tid, &own->call)) {
		if (own->live->shared_cpu.tid == tid || own->call.number == SYS_sched_getaffinity ||
		    own->call.number == SYS_sched_setaffinity)
			uwf_shared_cpu_release(&own->live->shared_cpu);
		uwf_signals_before_call(&own->signals, &own->call, &own->call_input);
		uwf_live_process_before_call(own->process, &own->call);
		return;
	}
	uwf_live_process_after_call(own->process, &own->call);
	if (uwf_signals_after_call(&own->signals, &own->call, &own->call_input))
		uwf_handler_check_retry(&own->live->sweep->handler, &own->visitor);
	own->call.number = UINT64_MAX;
	// Where a handler can run must be known exactly.
	if (!own->live->sweep->options->signal && own->watched_call_count &&
	    !--own->watched_call_count)
		own->process->unwatched_count++;
}

/** Breakpoints are not looked up, since another thread may just have taken this one away. */
static bool is_our_breakpoint(struct live_thread *own, uint64_t addr)
{
	struct uwf_code_place place = uwf_space_locate(&own->process->space, addr);
	return place.module && *uwf_marks_at(place.module, place.offset) & UWF_MARK_WAS_PLANTED;
}

static void arrive(struct live_thread *own, const struct uwf_regs *regs, enum uwf_arrival arrival)
{
	struct uwf_live_process *process = own->process;
	const struct uwf_arch *arch = uwf_arch_host();
	if (arrival == UWF_ARRIVAL_STEP && own->visitor.instruction.pushes_flags)
		uwf_cpu_clean_pushed_flags(own->signals.tid, regs->value[arch->sp_reg]);
	struct uwf_code_place place = uwf_space_locate(&process->space, regs->value[arch->pc_reg]);
	if (place.module && *uwf_marks_at(place.module, place.offset) & UWF_MARK_LOADER_HOOK)
		uwf_live_process_refresh(process);
	process->is_stale |= arrival != UWF_ARRIVAL_STEP && process->unwatched_count;
	if (!own->watched_call_count)
		process->unwatched_count--;
	own->watched_call_count = WATCHED_CALL_COUNT;
	own->is_at_trap = arrival != UWF_ARRIVAL_SAMPLE;
	own->steps = process->space.layout && uwf_visitor_arrive(&own->visitor, regs, arrival);
	if (process->space.layout && own->live->wants_bursts)
		own->steps =
			uwf_burst_arrive(&own->burst, own->live->sweep, &own->visitor, own->steps);
}

/** Whether the thread may be running generated code, and its next burst is due. */
static bool is_due_for_burst(struct live_thread *own, const struct uwf_thread *thread, double now)
{
	if (own->was_stepped || thread->suspended || own->call.number != UINT64_MAX ||
	    now < own->burst.due || !deliver(&own->visitor, NULL, NULL))
		return false;
	own->process->tid = thread->tid;
	if (own->process->is_stale)
		uwf_live_process_refresh(own->process);
	bool has_any = uwf_space_has_generated_code(&own->process->space);
	if (!has_any)
		own->burst.due = now + BURST_RETRY_SECONDS;
	own->live->has_generated_code |= has_any;
	return has_any;
}

static void on_sample(void *context, struct uwf_thread *thread)
{
	const struct live *live = context;
	struct live_thread *own = thread->data;
	struct uwf_regs regs;
	if (own->was_stepped || live->is_leaving || !uwf_ptrace_read_regs(thread->tid, &regs))
		return;
	// A system call that is to be restarted would be stepped through unwatched.
	struct uwf_cpu_state state;
	if (own->call.number != UINT64_MAX || uwf_repair_is_under_way(&thread->repair) ||
	    !uwf_cpu_read(thread->tid, &state) || state.restarts)
		return;
	uwf_burst_sample(&own->burst);
	arrive(own, &regs, UWF_ARRIVAL_SAMPLE);
}

/** Returns false for a SIGTRAP of the program's own. */
static bool on_trap(struct live_thread *own)
{
	pid_t tid = own->signals.tid;
	siginfo_t info;
	struct uwf_regs regs;
	if (!uwf_ptrace_read_siginfo(tid, &info) || !uwf_ptrace_read_regs(tid, &regs))
		return false;
	if (own->was_stepped && info.si_code == UWF_TRAP_HANDLER_ENTERED) {
		uwf_signals_read_mask(&own->signals);
		arrive(own, &regs, UWF_ARRIVAL_HANDLER);
		return true;
	}
	uint64_t addr = uwf_cpu_breakpoint_addr(&info, &regs);
	if (addr ? !is_our_breakpoint(own, addr) : !own->was_stepped || info.si_code <= 0)
		return false;
	if (addr) {
		uwf_cpu_rewind(tid, addr);
		regs.value[uwf_arch_host()->pc_reg] = addr;
	}
	uwf_signals_after_trap(&own->signals);
	arrive(own, &regs, addr ? UWF_ARRIVAL_BREAKPOINT : UWF_ARRIVAL_STEP);
	return true;
}

static bool on_stop(void *context, struct uwf_thread *thread, const struct uwf_stop *stop)
{
	struct live *live = context;
	struct live_thread *own = thread->data;
	bool has_called_exec = stop->kind == UWF_STOP_EXEC;
	live->sweep->stats->stop_count++;
	if (!own)
		own = adopt(live, thread, NULL, has_called_exec);
	own->process->tid = thread->tid;
	own->is_at_trap = false;
	if (!own->visitor.thread.regs.known) {
		uwf_ptrace_read_regs(thread->tid, &own->visitor.thread.regs);
		uwf_signals_read_mask(&own->signals);
		meet(own, thread->was_attached && !has_called_exec && !live->is_leaving &&
				  stop->kind == UWF_STOP_INTERRUPT);
		uwf_handler_check_retry(&live->sweep->handler, &own->visitor);
	}
	struct uwf_thread *child = stop->kind == UWF_STOP_CLONE
					   ? uwf_tracer_find(&live->tracer, stop->other_tid)
					   : NULL;
	// A child must get every breakpoint that its parent plants from now on.
	if (child && !child->data)
		adopt(live, child, own, false);
	if (stop->kind == UWF_STOP_SYSCALL && !uwf_repair_is_under_way(&thread->repair))
		on_syscall(own);
	// A thread that makes many system calls might be amid one whenever it is interrupted.
	if (stop->kind == UWF_STOP_SYSCALL && live->wants_bursts &&
	    is_due_for_burst(own, thread, uwf_clock_seconds()))
		on_sample(live, thread);
	siginfo_t info;
	// An attached program has made its timers unwatched.
	if (stop->kind == UWF_STOP_SIGNAL &&
	    (uint32_t)stop->signal == live->sweep->options->signal &&
	    uwf_ptrace_read_siginfo(thread->tid, &info) && info.si_code == SI_TIMER)
		own->process->signals.timed_signals |= uwf_signal_bit((uint64_t)stop->signal);
	return stop->kind == UWF_STOP_SIGNAL && stop->signal == SIGTRAP && on_trap(own);
}

static enum uwf_resume choose_resume(void *context, struct uwf_thread *thread, bool is_caught)
{
	(void)context;
	struct live_thread *own = thread->data;
	if (is_caught) {
		uwf_visitor_interrupt(&own->visitor);
		uwf_burst_end(&own->burst);
		own->steps = false;
	}
	own->was_stepped = own->steps || is_caught;
	// Only watched calls give the chance to release it in time.
	if ((own->steps || own->is_at_trap) && !own->process->unwatched_count)
		uwf_shared_cpu_take(&own->live->shared_cpu, thread->tid);
	if (own->steps)
		uwf_signals_before_step(&own->signals);
	else
		uwf_signals_restore(&own->signals, own->is_at_trap);
	if (own->was_stepped)
		return UWF_RESUME_STEP;
	if (own->watched_call_count)
		return UWF_RESUME_TO_SYSCALL;
	own->signals.is_stale = true;
	return UWF_RESUME_RUN;
}

static bool release(void *context, struct uwf_thread *thread)
{
	(void)context;
	struct live_thread *own = thread->data;
	uwf_visitor_interrupt(&own->visitor);
	own->steps = false;
	if (uwf_ptrace_has_trap_pending(thread->tid))
		return own->was_stepped = true, false;
	own->was_stepped = false;
	uwf_signals_restore(&own->signals, own->is_at_trap);
	return true;
}

static void on_forget(void *context, struct uwf_thread *thread)
{
	(void)context;
	struct live_thread *own = thread->data;
	if (!own)
		return;
	if (own->live->shared_cpu.tid == thread->tid)
		uwf_shared_cpu_release(&own->live->shared_cpu);
	uwf_visitor_deinit(&own->visitor);
	own->process->unwatched_count -= !own->watched_call_count;
	if (!--own->process->thread_count)
		uwf_live_process_destroy(own->process);
	free(own);
}

/** A daemon that the program has left behind would keep a sweep with no time limit for ever. */
static bool has_only_daemons(struct live *live)
{
	const struct uwf_sweep *sweep = live->sweep;
	if (!live->tracer.program.has_status || sweep->options->seconds > 0 ||
	    live->instruction_count != sweep->stats->instruction_count) {
		live->instruction_count = sweep->stats->instruction_count;
		live->busy_seconds = sweep->stats->seconds;
	}
	if (sweep->stats->seconds - live->busy_seconds < DAEMON_SECONDS)
		return false;
	sweep->options->observer->notice(
		"the program has ended, and its other processes run nothing new: letting them go. "
		"With --time, they are swept for that long");
	return true;
}

static void request_bursts(struct live *live)
{
	double now = uwf_clock_seconds();
	if (now < live->bursts_due)
		return;
	live->bursts_due = now + BURST_POLL_SECONDS;
	for (size_t i = 0; i < live->tracer.thread_count; i++) {
		struct uwf_thread *thread = live->tracer.threads[i];
		if (thread->data && is_due_for_burst(thread->data, thread, now))
			uwf_tracer_request_sample(thread);
	}
}

static double poll_sweep(void *context)
{
	struct live *live = context;
	if (!uwf_sweep_goes_on(live->sweep) || has_only_daemons(live) ||
	    uwf_program_was_interrupted(&live->tracer.program))
		return -1;
	if (live->wants_bursts)
		request_bursts(live);
	return live->has_generated_code ? BURST_POLL_SECONDS : UWF_TRACER_IDLE_SECONDS;
}

struct uwf_error *uwf_sweep_live(struct uwf_sweep *sweep)
{
	static const struct uwf_tracer_client client = {.on_stop = on_stop,
							.on_sample = on_sample,
							.choose_resume = choose_resume,
							.release = release,
							.on_forget = on_forget};
	const struct uwf_sweep_options *options = sweep->options;
	struct live live = {
		sweep, .wants_bursts = uwf_bursts_are_wanted(sweep),
		.tracer = {.client = &client, .context = &live, .observer = options->observer}};
	struct uwf_tracer *tracer = &live.tracer;
	struct uwf_error *err =
		uwf_live_origin("sweep", options->argv, options->pid, &sweep->origin);
	if (!err)
		err = uwf_tracer_start(tracer, options->argv, options->pid);
	if (!err && options->argv)
		options->on_launch(tracer->program.running_pid);
	for (size_t i = 0; !err && !options->argv && i < tracer->thread_count; i++)
		uwf_tracer_interrupt(tracer->threads[i]);
	if (!err)
		uwf_tracer_run(tracer, poll_sweep, &live);
	live.is_leaving = true;
	uwf_shared_cpu_release(&live.shared_cpu);
	for (size_t i = 0; i < sweep->code.space_count; i++)
		uwf_space_release(sweep->code.spaces[i]);
	uwf_tracer_detach(tracer);
	sweep->stats->program = tracer->program;
	uwf_tracer_deinit(tracer);
	return err;
}
