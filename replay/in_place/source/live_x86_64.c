#include "replay/in_place/source/live.h"

#include "base/text.h"
#include "capture/live/snapshot.h"
#include "core/arch/arch_x86_64.h"
#include "process/image.h"
#include "process/ptrace/fork.h"
#include "process/ptrace/traced_sandbox.h"
#include "process/ptrace/tracer.h"
#include "process/seccomp.h"
#include "replay/in_place/source/handler_case.h"
#include "replay/in_place/source/spread.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

// Once there are enough copies, the program runs this many times as long as making one took.
enum { REST_FACTOR = 4 };

/** A signal that is on its way to its handler: a thread's `data`. */
struct coming {
	siginfo_t info;
	struct uwf_arrival arrival;
};

/** Either a fork, or an image with its description. */
struct taken {
	struct uwf_fork fork;
	struct uwf_sandbox *image;
	struct uwf_snapshot *snapshot;
	struct uwf_handler_entry entry;
	siginfo_t info;
	pid_t pid, tid;
};

struct watch {
	const struct uwf_signal_selection *source;
	struct uwf_tracer tracer;
	struct uwf_handler_cases cases;
	/** One for each that `spread` keeps. */
	struct taken *taken;
	size_t taken_count;
	struct uwf_spread spread;
	/** On the clock. No signal is taken before `due`. */
	double started, due, deadline;
	const struct uwf_observer *observer;
	/** Why the last attempt to make a copy failed. */
	struct uwf_error *err;
};

static void taken_deinit(struct taken *taken)
{
	if (taken->fork.process.tid)
		uwf_traced_end(taken->fork.process.tid);
	uwf_sandbox_destroy(taken->image);
	uwf_snapshot_unref(taken->snapshot);
}

static void watch_deinit(struct watch *watch)
{
	UWF_EACH(taken, watch->taken, watch->taken_count)
		taken_deinit(taken);
	free(watch->taken);
	uwf_spread_deinit(&watch->spread);
	uwf_handler_cases_deinit(&watch->cases);
	uwf_tracer_deinit(&watch->tracer);
	uwf_error_destroy(watch->err);
}

/** @tid, the thread or its fork, has the state of `fork.regs`. No snapshot comes if it is gone. */
static struct uwf_error *describe(struct uwf_handler_cases *cases, pid_t tid, struct taken *taken)
{
	const struct uwf_fork *fork = &taken->fork;
	struct uwf_handler_entry *entry = &taken->entry;
	UWF_AUTO(uwf_live_layout_deinit) struct uwf_live_layout copy = {0};
	UWF_AUTO(uwf_proc_file_close) struct uwf_proc_file maps_file = {0};
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_TRY(uwf_live_snapshot(&cases->placer, tid, &maps_file, &copy, &snapshot));
	struct uwf_process process = uwf_live_process(tid);
	process.initial_sp = copy.initial_sp;
	if (!snapshot || !uwf_handler_cases_read(cases, &process, fork->regs.rip, fork->regs.rsp,
						 snapshot, entry))
		return NULL;
	snapshot->signal = (uint32_t)taken->info.si_signo;
	snapshot->has_siginfo = true;
	memcpy(snapshot->siginfo, &taken->info, UWF_SIGINFO_SIZE);
	entry->pid = fork->pid;
	entry->tid = fork->tid;
	entry->mask = fork->mask;
	uint64_t caught = uwf_proc_status_number(tid, "SigCgt", 16);
	entry->stays_installed = caught & uwf_signal_bit(snapshot->signal);
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++)
		if (caught & uwf_signal_bit((uint64_t)uwf_fault_signals[i]))
			entry->fault_actions[i].handler_addr = UWF_HANDLER_UNKNOWN;
	taken->snapshot = UWF_TAKE(snapshot);
	return NULL;
}

static struct uwf_error *make_image(struct watch *watch, const struct uwf_thread *thread,
				    struct taken *taken)
{
	if (!uwf_tracer_hold_others(&watch->tracer, thread))
		return uwf_error_create("one of its threads does not stop");
	UWF_TRY(uwf_fork_read_thread(thread->tid, &taken->fork));
	UWF_TRY(describe(&watch->cases, thread->tid, taken));
	if (!taken->snapshot)
		return uwf_error_create("its thread has no signal frame");
	int fd = -1;
	UWF_TRY(uwf_image_create(thread->tid, taken->snapshot->layout, &fd));
	taken->image = uwf_sandbox_create_readable(fd);
	return NULL;
}

/** A thread with a filter of its own makes no system call for us while that is in force. */
static struct uwf_error *make_copy(struct watch *watch, const struct uwf_thread *thread,
				   struct taken *taken)
{
	// It is suspended even if there is none yet, since another thread could add one meanwhile.
	bool skips_filter = uwf_tracer_begin_calls(thread);
	if (skips_filter || !uwf_seccomp_has_own_filter(thread->tid)) {
		struct uwf_error *err =
			uwf_fork_create(thread->pid, thread->tid, skips_filter, &taken->fork);
		uwf_tracer_end_calls(thread);
		return err;
	}
	uwf_tracer_end_calls(thread);
	struct uwf_error *err = make_image(watch, thread, taken);
	return err ? uwf_error_hint(
			     uwf_error_wrap(
				     err,
				     "the program's seccomp filter might kill it for being forked"),
			     "Run unwindfuzz with CAP_SYS_ADMIN and no filter of its own, so that "
			     "it can suspend the program's. Or record the program and use --rr.")
		   : NULL;
}

static bool wants_more(const struct watch *watch)
{
	// One signal cannot be spread.
	return watch->tracer.phase == UWF_TRACER_FOLLOWING &&
	       (watch->source->max_count > 1 || !watch->taken_count);
}

static bool on_signal(void *context, struct uwf_thread *thread, int signal, bool is_caught)
{
	const struct watch *watch = context;
	double now = uwf_clock_seconds();
	struct uwf_regs regs;
	if (!is_caught || !wants_more(watch) || signal > UWF_SIGNAL_MAX ||
	    !(watch->source->signals & uwf_signal_bit((uint64_t)signal)) || now < watch->due)
		return false;
	uint64_t pc = uwf_ptrace_read_regs(thread->tid, &regs) ? regs.value[UWF_RIP] : 0;
	struct coming *coming = thread->data = uwf_alloc_resize(thread->data, 1, sizeof(*coming));
	coming->arrival = (struct uwf_arrival){(uint32_t)signal, pc, now - watch->started};
	return uwf_spread_wants(&watch->spread, coming->arrival) &&
	       uwf_ptrace_read_siginfo(thread->tid, &coming->info);
}

static void on_handler(void *context, struct uwf_thread *thread)
{
	struct watch *watch = context;
	const struct coming *coming = thread->data;
	// Another thread's signal may have been taken since.
	if (!wants_more(watch) || !uwf_spread_wants(&watch->spread, coming->arrival))
		return;
	struct taken taken = {
		.info = coming->info,
		.entry.thread_count = (uint32_t)uwf_proc_status_number(thread->tid, "Threads", 10),
		.pid = thread->pid,
		.tid = thread->tid,
	};
	double began = uwf_clock_seconds();
	struct uwf_error *err = make_copy(watch, thread, &taken);
	double now = uwf_clock_seconds();
	if (err || watch->taken_count >= watch->source->max_count)
		watch->due =
			now + REST_FACTOR * (now - began) + (err ? UWF_TRACER_IDLE_SECONDS : 0);
	if (!watch->taken_count && !watch->err)
		watch->deadline = now + watch->source->window_seconds;
	if (!err && watch->taken_count == 1)
		watch->observer->notice(
			"watching the program for up to %.0f s, to spread the signals over its run",
			watch->source->window_seconds);
	if (err) {
		taken_deinit(&taken);
		watch->err = uwf_error_first(err, watch->err);
		return;
	}
	*UWF_APPEND(watch->taken, watch->taken_count) = taken;
	uwf_spread_add(&watch->spread, coming->arrival);
}

static void on_resumed(void *context, const struct uwf_stop *stop)
{
	(void)stop;
	struct watch *watch = context;
	for (size_t index; uwf_spread_thin(&watch->spread, &index);) {
		taken_deinit(&watch->taken[index]);
		memmove(&watch->taken[index], &watch->taken[index + 1],
			(--watch->taken_count - index) * sizeof(*watch->taken));
	}
}

static void on_forget(void *context, struct uwf_thread *thread)
{
	(void)context;
	free(thread->data);
}

static double poll_watch(void *context)
{
	const struct watch *watch = context;
	return wants_more(watch) && uwf_clock_seconds() < watch->deadline &&
			       !watch->observer->interrupted()
		       ? UWF_TRACER_IDLE_SECONDS
		       : -1;
}

static void read_fault_actions(struct uwf_sandbox *sandbox, struct uwf_handler_entry *entry)
{
	uint64_t addr = sandbox->stubs_addr + UWF_STUBS_SCRATCH;
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++)
		UWF_SANDBOX_CALL(sandbox, SYS_rt_sigaction, (uint64_t)uwf_fault_signals[i], 0,
				 addr + i * sizeof(struct uwf_action), sizeof(entry->mask));
	uwf_sandbox_read(sandbox, addr, entry->fault_actions, sizeof(entry->fault_actions));
}

static struct uwf_error *contain_fork(struct watch *watch, struct taken *taken,
				      struct uwf_sandbox **sandbox_out)
{
	struct uwf_tracee process = taken->fork.process;
	UWF_TRY(describe(&watch->cases, process.tid, taken));
	if (!taken->snapshot)
		return uwf_error_hint(uwf_error_create("a copy of the program was killed"),
				      "See whether memory ran out: --max N keeps fewer.");
	taken->fork.process.tid = 0;
	UWF_TRY(uwf_traced_create(&process, uwf_stubs_place(taken->snapshot->layout), sandbox_out));
	read_fault_actions(*sandbox_out, &taken->entry);
	return NULL;
}

static struct uwf_error *deliver_copies(struct watch *watch, uwf_live_taker *take, void *context)
{
	const struct uwf_signal_selection *source = watch->source;
	struct uwf_origin origin = {0};
	UWF_TRY(uwf_live_origin("live", source->argv, source->pid, &origin));
	UWF_AUTO(uwf_freep) __attribute__((unused)) char *name = origin.name;
	for (size_t i = 0; i < watch->taken_count && !watch->observer->interrupted(); i++) {
		struct taken *taken = &watch->taken[i];
		struct uwf_sandbox *sandbox = UWF_TAKE(taken->image);
		if (!sandbox)
			UWF_TRY(contain_fork(watch, taken, &sandbox));
		taken->entry.run = origin.run;
		origin.event = taken->entry.event = i + 1;
		origin.pid = (uint32_t)taken->pid;
		origin.tid = (uint32_t)taken->tid;
		UWF_TRY(take(context,
			     uwf_handler_cases_finish(taken->snapshot, &taken->entry, &origin),
			     sandbox));
	}
	return NULL;
}

static void tell_outcome(const struct watch *watch)
{
	const struct uwf_spread *spread = &watch->spread;
	size_t pc_count = uwf_spread_count_pcs(spread);
	watch->observer->notice("took %zu signal%s at %zu distinct pc%s, from %.1f s to %.1f s",
				UWF_COUNTED(spread->count), UWF_COUNTED(pc_count),
				spread->kept[0].seconds, spread->kept[spread->count - 1].seconds);
	if (UWF_FIND(taken, watch->taken, watch->taken_count, taken->image))
		watch->observer->notice("the program has a seccomp filter, so its memory was "
					"copied without a fork");
	if (watch->err)
		watch->observer->notice("warning: some signals were left out: %s",
					watch->err->message);
}

struct uwf_error *uwf_live_source_collect(const struct uwf_signal_selection *source,
					  const struct uwf_observer *observer, uwf_live_taker *take,
					  void *context, struct uwf_program_end *end_out)
{
	static const struct uwf_tracer_client client = {.on_signal = on_signal,
							.on_handler = on_handler,
							.on_resumed = on_resumed,
							.on_forget = on_forget};
	UWF_AUTO(watch_deinit)
	struct watch watch = {.source = source,
			      .observer = observer,
			      .spread.max_count = source->max_count,
			      .tracer = {.client = &client, .context = &watch}};
	uwf_handler_cases_init(&watch.cases, source->frames_option);
	UWF_TRY(uwf_tracer_start(&watch.tracer, source->argv, source->pid));
	watch.started = uwf_clock_seconds();
	watch.due = watch.started + source->after_seconds;
	watch.deadline = watch.due + source->patience_seconds;
	uwf_tracer_run(&watch.tracer, poll_watch, &watch);
	uwf_tracer_detach(&watch.tracer);
	*end_out = watch.tracer.program;
	if (!watch.taken_count)
		return UWF_TAKE(watch.err);
	tell_outcome(&watch);
	return deliver_copies(&watch, take, context);
}
