#include "replay/in_place/live_source.h"

#include "core/text.h"
#include "corpus/capture/live.h"
#include "corpus/capture/syscall_repair.h"
#include "replay/in_place/entering.h"
#include "replay/in_place/forking.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/syscall.h>

#define IDLE_SECONDS 0.05
// How long a thread may take to stop for being let go. A dead leader never does.
#define LEAVING_SECONDS 1.0
// Each gap between two copies is this much longer than the last, so that a short program gets many.
#define GAP_GROWTH 1.5
enum { GROWING_GAP_COUNT = 16 };

enum phase { WATCHING, LEAVING, HURRYING };

struct taken {
	struct uwf_fork fork;
	siginfo_t info;
	uint32_t thread_count;
	pid_t pid, tid;
};

struct watch {
	const struct uwf_stage_source *source;
	struct uwf_tracer tracer;
	struct taken *taken;
	size_t taken_count;
	/** For each signal: how many copies there are of it, and when the next is due. */
	struct {
		uint64_t count;
		double due;
	} paces[UWF_SIGNAL_MAX + 1];
	double deadline;
	enum phase phase;
	struct uwf_bytes text;
	/** Why the last attempt to fork failed. */
	struct uwf_error *err;
};

static void watch_deinit(struct watch *watch)
{
	for (size_t i = 0; i < watch->taken_count; i++)
		if (watch->taken[i].fork.process.tid)
			uwf_traced_end(watch->taken[i].fork.process.tid);
	free(watch->taken);
	uwf_tracer_deinit(&watch->tracer);
	uwf_bytes_deinit(&watch->text);
	uwf_error_destroy(watch->err);
}

static bool is_wanted(const struct watch *watch, int signal)
{
	return watch->phase == WATCHING &&
	       watch->source->signals & uwf_signal_bit((uint64_t)signal) &&
	       signal <= UWF_SIGNAL_MAX && uwf_clock_seconds() >= watch->paces[signal].due;
}

static void space_out(struct watch *watch, int signal)
{
	const struct uwf_stage_source *source = watch->source;
	double gap = source->window_seconds / (double)source->max_count, now = uwf_clock_seconds();
	for (uint64_t i = ++watch->paces[signal].count;
	     i < uwf_min(source->max_count, GROWING_GAP_COUNT); i++)
		gap /= GAP_GROWTH;
	watch->paces[signal].due = now + gap;
	if (watch->taken_count == 1)
		watch->deadline = now + source->window_seconds;
}

static void fork_thread(struct watch *watch, const struct uwf_thread *thread)
{
	if (watch->phase != WATCHING || watch->taken_count >= watch->source->max_count)
		return;
	uint64_t thread_count = 0;
	uwf_status_number(uwf_proc_read(thread->tid, "status", &watch->text), "Threads", 10,
			  &thread_count);
	struct taken taken = {.info = thread->arriving,
			      .thread_count = (uint32_t)thread_count,
			      .pid = thread->pid,
			      .tid = thread->tid};
	struct uwf_error *err = uwf_fork_create(thread->pid, thread->tid, &taken.fork);
	if (err) {
		watch->err = uwf_error_first(err, watch->err);
		watch->paces[taken.info.si_signo].due = uwf_clock_seconds() + IDLE_SECONDS;
		return;
	}
	*UWF_APPEND(watch->taken, watch->taken_count) = taken;
	space_out(watch, taken.info.si_signo);
}

static bool is_in_set(const char *status, const char *field, int signal)
{
	uint64_t set = 0;
	return uwf_status_number(status, field, 16, &set) && set & uwf_signal_bit((uint64_t)signal);
}

static void on_signal(struct watch *watch, struct uwf_thread *thread, int signal)
{
	const char *status = uwf_proc_read(thread->tid, "status", &watch->text);
	if (is_in_set(status, "SigCgt", signal)) {
		if (is_wanted(watch, signal))
			ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &thread->arriving);
	} else if (is_in_set(status, "SigIgn", signal) || signal == SIGCHLD || signal == SIGURG ||
		   signal == SIGWINCH) {
		uwf_repair_begin(thread, watch->phase != HURRYING);
	}
}

static void on_stop(struct watch *watch, struct uwf_stop stop)
{
	struct uwf_thread *thread = stop.thread;
	bool has_entered = thread->arriving.si_signo && uwf_stop_ends_step(&stop);
	if (has_entered)
		fork_thread(watch, thread);
	thread->arriving.si_signo = 0;
	if (has_entered || uwf_repair_advance(&stop))
		stop.signal = 0;
	else if (stop.kind == UWF_STOP_SIGNAL)
		on_signal(watch, thread, stop.signal);
	else if (stop.kind == UWF_STOP_INTERRUPT)
		uwf_repair_begin(thread, watch->phase != HURRYING);

	enum uwf_resume how = UWF_RESUME_DETACH;
	if (thread->arriving.si_signo)
		how = UWF_RESUME_STEP;
	else if (uwf_repair_is_under_way(thread))
		how = UWF_RESUME_TO_SYSCALL;
	else if (watch->phase == WATCHING || stop.kind == UWF_STOP_SYSCALL)
		how = UWF_RESUME_RUN;
	// Any stop uses up an interrupt.
	if (how == UWF_RESUME_RUN && watch->phase != WATCHING)
		uwf_tracer_interrupt(thread);
	uwf_tracer_resume(&watch->tracer, thread, how, stop.signal);
}

static void follow(struct watch *watch, const struct uwf_observer *observer)
{
	struct uwf_tracer *tracer = &watch->tracer;
	struct uwf_stop stop;
	watch->deadline = uwf_clock_seconds() + watch->source->patience_seconds;
	while (tracer->thread_count && watch->taken_count < watch->source->max_count &&
	       uwf_clock_seconds() < watch->deadline && !observer->interrupted())
		if (uwf_tracer_wait(tracer, IDLE_SECONDS, &stop))
			on_stop(watch, stop);
	for (enum phase phase = LEAVING; phase <= HURRYING; phase++) {
		watch->phase = phase;
		for (size_t i = 0; i < tracer->thread_count; i++)
			uwf_tracer_interrupt(tracer->threads[i]);
		double deadline = uwf_clock_seconds() + LEAVING_SECONDS;
		while (tracer->thread_count && uwf_clock_seconds() < deadline)
			if (uwf_tracer_wait(tracer, IDLE_SECONDS, &stop))
				on_stop(watch, stop);
	}
}

/** Gives NULL if the copy is gone. */
static struct uwf_error *describe(struct uwf_entering *entering, const struct taken *taken,
				  struct uwf_handler_entry *entry,
				  struct uwf_snapshot **snapshot_out)
{
	const struct uwf_fork *fork = &taken->fork;
	struct uwf_thread copy = {.tid = fork->process.tid, .pid = fork->process.tid};
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_AUTO(uwf_tracer_deinit) struct uwf_tracer none = {0};
	struct uwf_error *err = uwf_live_snapshot(&entering->placer, &none, &copy, &snapshot);
	uwf_bytes_deinit(&copy.maps_text);
	uwf_layout_unref(copy.layout);
	UWF_TRY(err);
	struct uwf_process process = uwf_live_process(&copy);
	process.initial_sp = copy.initial_sp;
	if (!snapshot ||
	    !uwf_entering_read(entering, &process, fork->regs.rip, fork->regs.rsp, snapshot, entry))
		return NULL;
	snapshot->signal = (uint32_t)taken->info.si_signo;
	snapshot->has_siginfo = true;
	memcpy(snapshot->siginfo, &taken->info, UWF_SIGINFO_SIZE);
	entry->pid = fork->pid;
	entry->tid = fork->tid;
	entry->thread_count = taken->thread_count;
	entry->mask = fork->mask;
	*snapshot_out = UWF_TAKE(snapshot);
	return NULL;
}

static void read_fault_actions(struct uwf_puppet *puppet, struct uwf_handler_entry *entry)
{
	uint64_t addr = puppet->stubs_addr + UWF_STUBS_SCRATCH;
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++)
		UWF_PUPPET_CALL(puppet, SYS_rt_sigaction, (uint64_t)uwf_fault_signals[i], 0,
				addr + i * sizeof(struct uwf_action), sizeof(entry->mask));
	uwf_puppet_read(puppet, addr, entry->fault_actions, sizeof(entry->fault_actions));
}

static struct uwf_error *hand_over(struct watch *watch, const struct uwf_observer *observer,
				   uwf_live_taker *take, void *context)
{
	const struct uwf_stage_source *source = watch->source;
	UWF_AUTO(uwf_entering_deinit) struct uwf_entering entering;
	uwf_entering_init(&entering);
	UWF_AUTO(uwf_freep)
	char *name = source->argv ? uwf_alloc_string(uwf_path_name(source->argv[0]))
				  : uwf_alloc_format("pid %d", source->pid);
	uint64_t run;
	if (getrandom(&run, sizeof(run), 0) < 0)
		return uwf_error_from_errno("cannot get random bytes");
	for (size_t i = 0; i < watch->taken_count && !observer->interrupted(); i++) {
		struct taken *taken = &watch->taken[i];
		struct uwf_handler_entry entry = {.run = run, .event = i + 1};
		UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
		UWF_TRY(describe(&entering, taken, &entry, &snapshot));
		if (!snapshot)
			return uwf_error_hint(uwf_error_create("a copy of the program was killed"),
					      "See whether memory ran out: --max N keeps fewer.");
		struct uwf_borrowed process = taken->fork.process;
		taken->fork.process.tid = 0;
		struct uwf_puppet *puppet;
		UWF_TRY(uwf_traced_create(&process, uwf_stubs_place(snapshot->layout), &puppet));
		read_fault_actions(puppet, &entry);
		struct uwf_origin origin = {
			"live", name, run, entry.event, (uint32_t)taken->pid, (uint32_t)taken->tid};
		UWF_TRY(take(context, uwf_entering_finish(snapshot, &entry, &origin), puppet));
	}
	return NULL;
}

struct uwf_error *uwf_live_source_collect(const struct uwf_stage_source *source,
					  const struct uwf_observer *observer, uwf_live_taker *take,
					  void *context, struct uwf_record_end *end_out)
{
	UWF_AUTO(watch_deinit) struct watch watch = {.source = source};
	struct uwf_tracer *tracer = &watch.tracer;
	UWF_TRY(source->argv ? uwf_tracer_launch(tracer, source->argv)
			     : uwf_tracer_attach(tracer, source->pid));
	follow(&watch, observer);
	*end_out = (struct uwf_record_end){tracer->child, source->argv && !tracer->child,
					   tracer->status};
	return watch.taken_count ? hand_over(&watch, observer, take, context) : UWF_TAKE(watch.err);
}
