#include "corpus/capture/recorder.h"

#include "core/text.h"
#include "corpus/capture/emulated/recorder.h"
#include "corpus/capture/jit/backlog.h"
#include "corpus/capture/live.h"
#include "corpus/capture/step/branches.h"
#include "corpus/capture/step/harvest.h"
#include "corpus/capture/syscall_repair.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/random.h>

#define IDLE_SECONDS 0.25
// How long a thread may take to stop for being let go. A dead leader never does.
#define LEAVING_SECONDS 1.0

struct recorder {
	struct uwf_capture *capture;
	struct uwf_tracer tracer;
	struct uwf_placer placer;
	struct uwf_origin origin;
	const struct uwf_record_options *options;
	struct uwf_stepper stepper;
	struct uwf_harvest harvest;
	struct uwf_branch_log branches;
	struct uwf_jit jit;
	struct uwf_jit_backlog backlog;
	struct uwf_bytes text;
	/** The first failure. It ends the recording, but only after the threads are let go. */
	struct uwf_error *err;
	enum { RECORDING, LEAVING, HURRYING } phase;
};

static void recorder_deinit(struct recorder *recorder)
{
	uwf_stepper_deinit(&recorder->stepper);
	uwf_harvest_deinit(&recorder->harvest);
	uwf_branch_log_deinit(&recorder->branches);
	uwf_jit_backlog_deinit(&recorder->backlog);
	uwf_jit_deinit(&recorder->jit);
	uwf_tracer_deinit(&recorder->tracer);
	uwf_placer_deinit(&recorder->placer);
	uwf_bytes_deinit(&recorder->text);
	uwf_error_destroy(recorder->err);
	free(recorder->origin.name);
}

/** Whether the count would be reached with @extra_count more. */
static bool is_full(const struct recorder *recorder, uint64_t extra_count)
{
	const struct uwf_capture *capture = recorder->capture;
	return capture->filter.max_count &&
	       capture->added_count + recorder->backlog.count + extra_count >=
		       capture->filter.max_count;
}

static bool is_done(const struct recorder *recorder)
{
	return recorder->err || uwf_capture_is_done(recorder->capture) ||
	       is_full(recorder, recorder->harvest.held_count) || recorder->branches.is_full;
}

static struct uwf_snapshot *take(struct recorder *recorder, struct uwf_thread *thread, int signal)
{
	struct uwf_snapshot *snapshot = NULL;
	if (is_done(recorder) || !uwf_capture_wants(recorder->capture, (uint32_t)signal,
						    (uint32_t)thread->pid, (uint32_t)thread->tid))
		return NULL;
	recorder->err = uwf_live_snapshot(&recorder->placer, &recorder->tracer, thread, &snapshot);
	if (!snapshot)
		return NULL;
	snapshot->signal = (uint32_t)signal;
	struct uwf_process process = uwf_live_process(thread);
	uwf_jit_capture(&recorder->jit, snapshot, &process, thread->pid);
	return snapshot;
}

static struct uwf_snapshot *take_sample(void *recorder, struct uwf_thread *thread)
{
	return take(recorder, thread, SIGPROF);
}

static void keep(void *context, struct uwf_snapshot *snapshot, pid_t pid, pid_t tid)
{
	struct recorder *recorder = context;
	if (snapshot && !recorder->err && !is_full(recorder, 0)) {
		recorder->origin.event++;
		recorder->origin.pid = (uint32_t)pid;
		recorder->origin.tid = (uint32_t)tid;
		if (!uwf_jit_backlog_hold(&recorder->backlog, &recorder->jit, snapshot,
					  &recorder->origin))
			recorder->err =
				uwf_capture_add(recorder->capture, snapshot, &recorder->origin);
	}
	uwf_snapshot_unref(snapshot);
}

/** The signals that a thread catches and ignores, with signal N in bit N - 1. */
struct dispositions {
	uint64_t caught, ignored;
};

/** `stat` is the quicker file, and has only the signals that are not real-time ones. */
static struct dispositions read_dispositions(struct recorder *recorder, pid_t tid, int signal)
{
	enum { STAT_IGNORED = 33, STAT_CAUGHT = 34, STAT_SIGNAL_MAX = 31 };
	struct dispositions found = {0};
	if (signal <= STAT_SIGNAL_MAX) {
		const char *stat = uwf_proc_file_read(&recorder->tracer.stat_file, tid, "stat",
						      &recorder->text);
		return (struct dispositions){uwf_stat_field(stat, STAT_CAUGHT),
					     uwf_stat_field(stat, STAT_IGNORED)};
	}
	const char *status = uwf_proc_read(tid, "status", &recorder->text);
	uwf_status_number(status, "SigCgt", 16, &found.caught);
	uwf_status_number(status, "SigIgn", 16, &found.ignored);
	return found;
}

/** Returns a snapshot that is whole. One that needs the handler's frame is left pending. */
static struct uwf_snapshot *on_signal(struct recorder *recorder, struct uwf_thread *thread,
				      int signal, bool *caught_out)
{
	bool wanted = !recorder->options->hz && !recorder->options->function;
	struct uwf_snapshot *snapshot = wanted ? take(recorder, thread, signal) : NULL;
	if (snapshot)
		snapshot->has_siginfo =
			ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, snapshot->siginfo) == 0;
	struct dispositions dispositions = read_dispositions(recorder, thread->tid, signal);
	*caught_out = dispositions.caught >> (signal - 1) & 1;
	if (*caught_out)
		thread->pending = UWF_TAKE(snapshot);
	else if (dispositions.ignored >> (signal - 1) & 1 || signal == SIGCHLD ||
		 signal == SIGURG || signal == SIGWINCH)
		uwf_repair_begin(thread, recorder->phase != HURRYING);
	return snapshot;
}

static enum uwf_resume choose_resume(struct recorder *recorder, const struct uwf_stop *stop,
				     bool caught)
{
	struct uwf_thread *thread = stop->thread;
	if (thread->pending)
		return UWF_RESUME_STEP;
	if (uwf_repair_is_under_way(thread))
		return UWF_RESUME_TO_SYSCALL;
	if (recorder->phase == RECORDING)
		return thread->track ? uwf_stepper_proceed(&recorder->stepper, thread, caught)
				     : UWF_RESUME_RUN;
	if (thread->track && !uwf_stepper_release(&recorder->stepper, thread))
		return UWF_RESUME_STEP;
	return stop->kind == UWF_STOP_SYSCALL ? UWF_RESUME_RUN : UWF_RESUME_DETACH;
}

static void on_stop(struct recorder *recorder, struct uwf_stop stop)
{
	struct uwf_thread *thread = stop.thread;
	pid_t pid = thread->pid, tid = thread->tid;
	struct uwf_snapshot *earlier = UWF_TAKE(thread->pending), *taken = NULL;
	bool caught = false;
	bool stepped = recorder->options->function && uwf_stepper_handle(&recorder->stepper, &stop);
	if (earlier && uwf_stop_ends_step(&stop)) {
		uwf_live_take_signal_frame(thread, earlier);
		stop.signal = 0;
	} else if (uwf_repair_advance(&stop) || stepped) {
		stop.signal = 0;
	} else if (stop.kind == UWF_STOP_SIGNAL) {
		taken = on_signal(recorder, thread, stop.signal, &caught);
	} else if (stop.kind == UWF_STOP_INTERRUPT) {
		taken = thread->sampled ? take_sample(recorder, thread) : NULL;
		thread->sampled = false;
		uwf_repair_begin(thread, recorder->phase != HURRYING);
	}
	enum uwf_resume how = choose_resume(recorder, &stop, caught);
	// Any stop uses up an interrupt, which may have been what cut this part of a write short.
	if (how == UWF_RESUME_RUN && (thread->sampled || recorder->phase != RECORDING))
		uwf_tracer_interrupt(thread);
	// Hashing and compressing wait until the thread is running again.
	uwf_tracer_resume(&recorder->tracer, thread, how, stop.signal);
	keep(recorder, earlier, pid, tid);
	keep(recorder, taken, pid, tid);
}

/** Samples the threads that are running or, if there are none, those that can be woken unseen. */
static void request_samples(struct recorder *recorder)
{
	bool any = false;
	for (int sleeping = 0; sleeping < 2 && !any; sleeping++) {
		for (size_t i = 0; i < recorder->tracer.thread_count; i++) {
			struct uwf_thread *thread = recorder->tracer.threads[i];
			const char *line = uwf_proc_read(thread->tid, "syscall", &recorder->text);
			if (thread->suspended || !line ||
			    !(sleeping ? uwf_repair_may_wake(thread, line)
				       : uwf_text_starts(line, "running")))
				continue;
			thread->sampled = any = true;
			uwf_tracer_interrupt(thread);
		}
	}
}

static void check_stepper(struct recorder *recorder)
{
	struct uwf_stepper *stepper = &recorder->stepper;
	const struct uwf_record_options *options = recorder->options;
	if (!recorder->err)
		recorder->err = UWF_TAKE(stepper->err);
	if (!recorder->err && stepper->has_searched && !stepper->finder.found && !options->argv &&
	    !options->waits)
		recorder->err = uwf_entry_finder_explain(&stepper->finder);
}

static void record_until_done(struct recorder *recorder)
{
	const struct uwf_capture *capture = recorder->capture;
	uint32_t hz = recorder->options->hz;
	double period = hz ? 1.0 / hz : IDLE_SECONDS;
	double due = uwf_clock_seconds() + period;
	while (recorder->tracer.thread_count && !is_done(recorder)) {
		double now = uwf_clock_seconds();
		struct uwf_stop stop;
		if (uwf_tracer_wait(&recorder->tracer, due > now ? due - now : 0, &stop)) {
			on_stop(recorder, stop);
			check_stepper(recorder);
			// However high the rate, the program gets time to run between two samples.
			if (stop.kind == UWF_STOP_INTERRUPT &&
			    due < uwf_clock_seconds() + period / 2)
				due = uwf_clock_seconds() + period / 2;
		}
		if (uwf_clock_seconds() < due)
			continue;
		if (hz)
			request_samples(recorder);
		due = uwf_clock_seconds() + period;
		capture->observer->progress("snapshots", capture->added_count,
					    capture->filter.max_count);
		if (!recorder->err)
			recorder->err = uwf_capture_flush_old(recorder->capture);
	}
}

static void interrupt_all(const struct uwf_tracer *tracer)
{
	for (size_t i = 0; i < tracer->thread_count; i++)
		uwf_tracer_interrupt(tracer->threads[i]);
}

static struct uwf_error *start_stepping(struct recorder *recorder)
{
	const struct uwf_record_options *options = recorder->options;
	recorder->harvest = (struct uwf_harvest){.context = recorder,
						 .take = take_sample,
						 .keep = keep,
						 .per_pc_max = options->per_pc_max};
	return uwf_stepper_init(
		&recorder->stepper, &recorder->tracer, options->function,
		options->branches ? uwf_branch_log_watcher(&recorder->branches, recorder->capture)
				  : uwf_harvest_watcher(&recorder->harvest));
}

/** Steps on, taking no more, until the true stacks of the last snapshots are certain. */
static void settle(struct recorder *recorder)
{
	double deadline = uwf_clock_seconds() + LEAVING_SECONDS;
	struct uwf_stop stop;
	while (recorder->harvest.held_count && !recorder->err && uwf_clock_seconds() < deadline)
		if (uwf_tracer_wait(&recorder->tracer, IDLE_SECONDS, &stop))
			on_stop(recorder, stop);
}

static struct uwf_error *finish_stepping(struct recorder *recorder)
{
	struct uwf_stepper *stepper = &recorder->stepper;
	const struct uwf_observer *observer = recorder->capture->observer;
	struct uwf_error *err =
		stepper->finder.found ? NULL : uwf_entry_finder_explain(&stepper->finder);
	if (stepper->finder.found_too_many)
		observer->notice(
			"several functions are named '%s', and only the first %d were watched",
			stepper->finder.function, UWF_BREAKPOINT_MAX - 1);
	if (!err && !recorder->err && !stepper->call_count)
		observer->notice("'%s' was never called; the compiler may have inlined it",
				 stepper->finder.function);
	uwf_stepper_deinit(stepper);
	return err;
}

static void let_go(struct recorder *recorder)
{
	for (recorder->phase = LEAVING;; recorder->phase = HURRYING) {
		interrupt_all(&recorder->tracer);
		double deadline = uwf_clock_seconds() + LEAVING_SECONDS;
		struct uwf_stop stop;
		while (recorder->tracer.thread_count && uwf_clock_seconds() < deadline)
			if (uwf_tracer_wait(&recorder->tracer, IDLE_SECONDS, &stop))
				on_stop(recorder, stop);
		if (recorder->phase == HURRYING)
			return;
	}
}

struct uwf_error *uwf_record(struct uwf_capture *capture, const struct uwf_record_options *options,
			     struct uwf_record_end *end_out)
{
	if (uwf_emulated_is_needed(options))
		return uwf_emulated_record(capture, options, end_out);
	UWF_AUTO(recorder_deinit)
	struct recorder recorder = {
		.capture = capture,
		.placer.capture = capture,
		.options = options,
		.jit = {.observer = capture->observer, .is_live = true},
	};
	struct uwf_tracer *tracer = &recorder.tracer;
	if (options->function)
		UWF_TRY(start_stepping(&recorder));
	UWF_TRY(options->argv ? uwf_tracer_launch(tracer, options->argv)
			      : uwf_tracer_attach(tracer, options->pid));
	recorder.origin.source = "record";
	recorder.origin.name = options->argv ? uwf_alloc_string(uwf_path_name(options->argv[0]))
					     : uwf_alloc_format("pid %d", options->pid);
	if (getrandom(&recorder.origin.run, sizeof(recorder.origin.run), 0) < 0)
		return uwf_error_from_errno("cannot get random bytes");
	// Breakpoints can be set only in a thread that is stopped.
	if (options->function && !options->argv)
		interrupt_all(tracer);
	record_until_done(&recorder);
	settle(&recorder);
	let_go(&recorder);
	struct uwf_error *err = options->function ? finish_stepping(&recorder) : NULL;
	err = uwf_error_first(UWF_TAKE(recorder.err), err);
	err = uwf_error_first(err, uwf_branch_log_save(&recorder.branches, &recorder.origin));
	*end_out = (struct uwf_record_end){tracer->child, options->argv && !tracer->child,
					   tracer->status};
	err = uwf_error_first(err, uwf_capture_flush(capture));
	if (options->await_end)
		options->await_end(end_out);
	err = uwf_error_first(err, uwf_jit_backlog_save(&recorder.backlog, &recorder.jit, capture));
	return uwf_error_first(err, uwf_capture_flush(capture));
}
