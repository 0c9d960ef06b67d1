#include "replay/in_place/source/live.h"

#include "base/text.h"
#include "capture/live/snapshot.h"
#include "process/ptrace/fork.h"
#include "process/ptrace/traced_sandbox.h"
#include "process/ptrace/tracer.h"
#include "replay/in_place/source/handler_case.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

// Each gap between two copies is this much longer than the last, so that a short program gets many.
#define GAP_GROWTH 1.5
enum { GROWING_GAP_COUNT = 16 };

struct taken {
	struct uwf_fork fork;
	siginfo_t info;
	uint32_t thread_count;
	pid_t pid, tid;
};

struct watch {
	const struct uwf_signal_selection *source;
	struct uwf_tracer tracer;
	struct taken *taken;
	size_t taken_count;
	/** For each signal: how many copies there are of it, and when the next is due. */
	struct {
		uint64_t count;
		double due;
	} paces[UWF_SIGNAL_MAX + 1];
	double deadline;
	const struct uwf_observer *observer;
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

	uwf_error_destroy(watch->err);
}

static void space_out(struct watch *watch, int signal)
{
	const struct uwf_signal_selection *source = watch->source;
	double gap = source->window_seconds / (double)source->max_count, now = uwf_clock_seconds();
	for (uint64_t i = ++watch->paces[signal].count;
	     i < uwf_min(source->max_count, GROWING_GAP_COUNT); i++)
		gap /= GAP_GROWTH;
	watch->paces[signal].due = now + gap;
	if (watch->taken_count == 1)
		watch->deadline = now + source->window_seconds;
}

/** Keeps the siginfo as the thread's `data`. */
static bool on_signal(void *context, struct uwf_thread *thread, int signal, bool is_caught)
{
	const struct watch *watch = context;
	if (!is_caught || watch->tracer.phase != UWF_TRACER_FOLLOWING || signal > UWF_SIGNAL_MAX ||
	    !(watch->source->signals & uwf_signal_bit((uint64_t)signal)) ||
	    uwf_clock_seconds() < watch->paces[signal].due)
		return false;
	thread->data = uwf_alloc_resize(thread->data, 1, sizeof(siginfo_t));
	return uwf_ptrace_read_siginfo(thread->tid, thread->data);
}

static void on_handler(void *context, struct uwf_thread *thread)
{
	struct watch *watch = context;
	if (watch->tracer.phase != UWF_TRACER_FOLLOWING ||
	    watch->taken_count >= watch->source->max_count)
		return;
	struct taken taken = {
		.info = *(siginfo_t *)thread->data,
		.thread_count = (uint32_t)uwf_proc_status_number(thread->tid, "Threads", 10),
		.pid = thread->pid,
		.tid = thread->tid,
	};
	struct uwf_error *err = uwf_fork_create(thread->pid, thread->tid, &taken.fork);
	if (err) {
		watch->err = uwf_error_first(err, watch->err);
		watch->paces[taken.info.si_signo].due =
			uwf_clock_seconds() + UWF_TRACER_IDLE_SECONDS;
		return;
	}
	*UWF_APPEND(watch->taken, watch->taken_count) = taken;
	space_out(watch, taken.info.si_signo);
}

static void on_forget(void *context, struct uwf_thread *thread)
{
	(void)context;
	free(thread->data);
}

static double poll_watch(void *context)
{
	const struct watch *watch = context;
	bool wants_more = watch->taken_count < watch->source->max_count &&
			  uwf_clock_seconds() < watch->deadline && !watch->observer->interrupted();
	return wants_more ? UWF_TRACER_IDLE_SECONDS : -1;
}

/** Gives NULL if the copy is gone. */
static struct uwf_error *describe(struct uwf_handler_cases *cases, const struct taken *taken,
				  struct uwf_handler_entry *entry,
				  struct uwf_snapshot **snapshot_out)
{
	const struct uwf_fork *fork = &taken->fork;
	UWF_AUTO(uwf_live_layout_deinit) struct uwf_live_layout copy = {0};
	UWF_AUTO(uwf_proc_file_close) struct uwf_proc_file maps_file = {0};
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_TRY(uwf_live_snapshot(&cases->placer, fork->process.tid, &maps_file, &copy, &snapshot));
	struct uwf_process process = uwf_live_process(fork->process.tid);
	process.initial_sp = copy.initial_sp;
	if (!snapshot || !uwf_handler_cases_read(cases, &process, fork->regs.rip, fork->regs.rsp,
						 snapshot, entry))
		return NULL;
	snapshot->signal = (uint32_t)taken->info.si_signo;
	snapshot->has_siginfo = true;
	memcpy(snapshot->siginfo, &taken->info, UWF_SIGINFO_SIZE);
	entry->pid = fork->pid;
	entry->tid = fork->tid;
	entry->thread_count = taken->thread_count;
	entry->mask = fork->mask;
	entry->stays_installed = uwf_proc_status_number(fork->process.tid, "SigCgt", 16) &
				 uwf_signal_bit(snapshot->signal);
	*snapshot_out = UWF_TAKE(snapshot);
	return NULL;
}

static void read_fault_actions(struct uwf_sandbox *sandbox, struct uwf_handler_entry *entry)
{
	uint64_t addr = sandbox->stubs_addr + UWF_STUBS_SCRATCH;
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++)
		UWF_SANDBOX_CALL(sandbox, SYS_rt_sigaction, (uint64_t)uwf_fault_signals[i], 0,
				 addr + i * sizeof(struct uwf_action), sizeof(entry->mask));
	uwf_sandbox_read(sandbox, addr, entry->fault_actions, sizeof(entry->fault_actions));
}

static struct uwf_error *deliver_forks(struct watch *watch, const struct uwf_observer *observer,
				       uwf_live_taker *take, void *context)
{
	const struct uwf_signal_selection *source = watch->source;
	UWF_AUTO(uwf_handler_cases_deinit) struct uwf_handler_cases cases;
	uwf_handler_cases_init(&cases, source->frames_option);
	struct uwf_origin origin = {0};
	UWF_TRY(uwf_live_origin("live", source->argv, source->pid, &origin));
	UWF_AUTO(uwf_freep) char *name = origin.name;
	for (size_t i = 0; i < watch->taken_count && !observer->interrupted(); i++) {
		struct taken *taken = &watch->taken[i];
		struct uwf_handler_entry entry = {.run = origin.run, .event = i + 1};
		UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
		UWF_TRY(describe(&cases, taken, &entry, &snapshot));
		if (!snapshot)
			return uwf_error_hint(uwf_error_create("a copy of the program was killed"),
					      "See whether memory ran out: --max N keeps fewer.");
		struct uwf_tracee process = taken->fork.process;
		taken->fork.process.tid = 0;
		struct uwf_sandbox *sandbox;
		UWF_TRY(uwf_traced_create(&process, uwf_stubs_place(snapshot->layout), &sandbox));
		read_fault_actions(sandbox, &entry);
		origin = (struct uwf_origin){.source = origin.source,
					     .name = name,
					     .run = origin.run,
					     .event = entry.event,
					     .pid = (uint32_t)taken->pid,
					     .tid = (uint32_t)taken->tid};
		UWF_TRY(take(context, uwf_handler_cases_finish(snapshot, &entry, &origin),
			     sandbox));
	}
	return NULL;
}

struct uwf_error *uwf_live_source_collect(const struct uwf_signal_selection *source,
					  const struct uwf_observer *observer, uwf_live_taker *take,
					  void *context, struct uwf_program_end *end_out)
{
	static const struct uwf_tracer_client client = {
		.on_signal = on_signal, .on_handler = on_handler, .on_forget = on_forget};
	UWF_AUTO(watch_deinit)
	struct watch watch = {.source = source,
			      .observer = observer,
			      .tracer = {.client = &client, .context = &watch}};
	UWF_TRY(uwf_tracer_start(&watch.tracer, source->argv, source->pid));
	watch.deadline = uwf_clock_seconds() + source->patience_seconds;
	uwf_tracer_run(&watch.tracer, poll_watch, &watch);
	uwf_tracer_detach(&watch.tracer);
	*end_out = watch.tracer.program;
	return watch.taken_count ? deliver_forks(&watch, observer, take, context)
				 : UWF_TAKE(watch.err);
}
