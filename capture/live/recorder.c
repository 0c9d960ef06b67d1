#include "capture/live/recorder.h"

#include "base/text.h"
#include "capture/emulated/recorder.h"
#include "capture/jit/backlog.h"
#include "capture/live/snapshot.h"
#include "capture/step/branches.h"
#include "capture/step/snapshots.h"
#include "process/pin.h"

#include <stdlib.h>
#include <string.h>

#define IDLE_SECONDS 0.25
// How soon a function is watched, once a JIT runtime has named it.
#define JIT_POLL_SECONDS 0.025
// How long stepping may go on once no more snapshots are wanted.
#define SETTLE_SECONDS 1.0
enum { DEFAULT_PER_PC = 2 };
// After so many stops of one thread in a row, the recorder moves to that thread's CPU.
enum { MOVE_STOP_COUNT = 128 };

/** The `data` of a thread. */
struct recorded_thread {
	/** Only a process's leader has one. */
	struct uwf_live_layout layout;
	/** A snapshot that waits for the thread to enter its handler. */
	struct uwf_snapshot *pending;
};

struct recorder {
	struct uwf_capture *capture;
	struct uwf_tracer tracer;
	struct uwf_placer placer;
	struct uwf_origin origin;
	const struct uwf_record_options *options;
	struct uwf_stepper stepper;
	struct uwf_step_snapshots snapshots;
	struct uwf_branch_log branches;
	struct uwf_jit jit;
	struct uwf_jit_backlog backlog;
	struct uwf_bytes text;
	/** The first failure. It ends the recording, but only after the threads are let go. */
	struct uwf_error *err;
	struct uwf_proc_file maps_file;
	/** The thread of the current stop, and its snapshots to keep once it is running again. */
	pid_t pid, tid;
	struct uwf_snapshot *earlier, *taken;
	/** How often in a row that thread has stopped. */
	uint64_t stop_count;
	/** The time between two ticks, and when the next is due. */
	double period, due;
};

static void recorder_deinit(struct recorder *recorder)
{
	uwf_stepper_deinit(&recorder->stepper);
	uwf_step_snapshots_deinit(&recorder->snapshots);
	uwf_branch_log_deinit(&recorder->branches);
	uwf_jit_backlog_deinit(&recorder->backlog);
	uwf_jit_deinit(&recorder->jit);
	uwf_tracer_deinit(&recorder->tracer);
	uwf_placer_deinit(&recorder->placer);
	uwf_proc_file_close(&recorder->maps_file);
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
	       is_full(recorder, recorder->snapshots.held_count) || recorder->branches.is_full;
}

static struct recorded_thread *recorded(struct uwf_thread *thread)
{
	if (!thread->data)
		thread->data = uwf_alloc(1, sizeof(struct recorded_thread));
	return thread->data;
}

static struct uwf_snapshot *take(struct recorder *recorder, struct uwf_thread *thread, int signal)
{
	struct uwf_snapshot *snapshot = NULL;
	if (is_done(recorder) || !uwf_capture_wants(recorder->capture, (uint32_t)signal,
						    (uint32_t)thread->pid, (uint32_t)thread->tid))
		return NULL;
	struct uwf_thread *leader = uwf_tracer_find(&recorder->tracer, thread->pid);
	recorder->err = uwf_live_snapshot(&recorder->placer, thread->tid, &recorder->maps_file,
					  &recorded(leader ? leader : thread)->layout, &snapshot);
	if (!snapshot)
		return NULL;
	snapshot->signal = (uint32_t)signal;
	struct uwf_process process = uwf_live_process(thread->tid);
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

static bool on_stop(void *context, struct uwf_thread *thread, const struct uwf_stop *stop)
{
	struct recorder *recorder = context;
	// Waking a busy CPU can take longer than the stop. Pinning the thread would show, and would
	// outlast a recorder that is killed.
	recorder->stop_count = recorder->tid == thread->tid ? recorder->stop_count + 1 : 1;
	if (recorder->stop_count % MOVE_STOP_COUNT == 0)
		uwf_pin_move_beside(thread->tid);
	recorder->pid = thread->pid;
	recorder->tid = thread->tid;
	recorder->earlier = UWF_TAKE(recorded(thread)->pending);
	return recorder->options->function && uwf_stepper_handle(&recorder->stepper, thread, stop);
}

static bool on_signal(void *context, struct uwf_thread *thread, int signal, bool is_caught)
{
	struct recorder *recorder = context;
	bool wanted = !recorder->options->hz && !recorder->options->function;
	struct uwf_snapshot *snapshot = wanted ? take(recorder, thread, signal) : NULL;
	siginfo_t info;
	if (snapshot && (snapshot->has_siginfo = uwf_ptrace_read_siginfo(thread->tid, &info)))
		memcpy(snapshot->siginfo, &info, UWF_SIGINFO_SIZE);
	*(is_caught ? &recorded(thread)->pending : &recorder->taken) = snapshot;
	return snapshot;
}

static void on_handler(void *recorder, struct uwf_thread *thread)
{
	uwf_live_take_signal_frame(thread->tid, ((struct recorder *)recorder)->earlier);
}

static void on_sample(void *recorder, struct uwf_thread *thread)
{
	((struct recorder *)recorder)->taken = take_sample(recorder, thread);
}

static enum uwf_resume choose_resume(void *context, struct uwf_thread *thread, bool is_caught)
{
	struct recorder *recorder = context;
	return recorder->options->function
		       ? uwf_stepper_proceed(&recorder->stepper, thread, is_caught)
		       : UWF_RESUME_RUN;
}

static bool release(void *context, struct uwf_thread *thread)
{
	struct recorder *recorder = context;
	return !recorder->options->function || uwf_stepper_release(&recorder->stepper, thread);
}

/** Hashing and compressing wait until the thread is running again. */
static void on_resumed(void *context, const struct uwf_stop *stop)
{
	struct recorder *recorder = context;
	keep(recorder, UWF_TAKE(recorder->earlier), recorder->pid, recorder->tid);
	keep(recorder, UWF_TAKE(recorder->taken), recorder->pid, recorder->tid);
	// However high the rate, the program gets time to run between two samples.
	double earliest =
		stop->kind == UWF_STOP_INTERRUPT ? uwf_clock_seconds() + recorder->period / 2 : 0;
	recorder->due = earliest > recorder->due ? earliest : recorder->due;
}

static void on_forget(void *context, struct uwf_thread *thread)
{
	struct recorder *recorder = context;
	uwf_stepper_forget(&recorder->stepper, thread);
	uwf_proc_file_close(&recorder->maps_file);
	uwf_live_layout_deinit(&recorded(thread)->layout);
	uwf_snapshot_unref(recorded(thread)->pending);
	free(thread->data);
}

static const struct uwf_tracer_client client = {
	on_stop, on_signal, on_handler, on_sample, choose_resume, release, on_resumed, on_forget,
};

/** Samples the running threads or, if there are none, those that can sleep again unharmed. */
static void request_samples(struct recorder *recorder)
{
	bool any = false;
	for (int sleeping = 0; sleeping < 2 && !any; sleeping++) {
		for (size_t i = 0; i < recorder->tracer.thread_count; i++) {
			struct uwf_thread *thread = recorder->tracer.threads[i];
			const char *line = uwf_proc_read(thread->tid, "syscall", &recorder->text);
			if (thread->suspended || !line ||
			    !(sleeping ? uwf_repair_may_wake(&thread->repair, line)
				       : uwf_text_starts(line, "running")))
				continue;
			any = true;
			uwf_tracer_request_sample(thread);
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

static void poll_stepper(struct recorder *recorder)
{
	uwf_stepper_poll(&recorder->stepper);
	if (recorder->stepper.finder.found_jit_code)
		recorder->period = JIT_POLL_SECONDS;
}

/** It counts the snapshots of steps that still wait for their true stack to be confirmed. */
static void report_progress(const struct recorder *recorder)
{
	const struct uwf_capture *capture = recorder->capture;
	uint64_t count = capture->added_count + recorder->snapshots.held_count,
		 max_count = capture->filter.max_count;
	capture->observer->progress("snapshots", max_count ? uwf_min(count, max_count) : count,
				    max_count);
}

static double poll_recording(void *context)
{
	struct recorder *recorder = context;
	check_stepper(recorder);
	if (uwf_clock_seconds() >= recorder->due) {
		if (recorder->options->hz)
			request_samples(recorder);
		if (recorder->options->function)
			poll_stepper(recorder);
		recorder->due = uwf_clock_seconds() + recorder->period;
		report_progress(recorder);
		if (!recorder->err)
			recorder->err = uwf_capture_flush_old(recorder->capture);
	}
	double left = recorder->due - uwf_clock_seconds();
	return is_done(recorder) || uwf_program_was_interrupted(&recorder->tracer.program) ? -1
	       : left > 0								   ? left
											   : 0;
}

static struct uwf_error *start_stepping(struct recorder *recorder)
{
	const struct uwf_record_options *options = recorder->options;
	recorder->snapshots = (struct uwf_step_snapshots){
		.context = recorder,
		.take = take_sample,
		.keep = keep,
		.per_pc_max = options->per_pc_max ? options->per_pc_max : DEFAULT_PER_PC};
	return uwf_stepper_init(
		&recorder->stepper, options->function, &recorder->jit,
		options->branches ? uwf_branch_log_watcher(&recorder->branches, recorder->capture)
				  : uwf_step_snapshots_watcher(&recorder->snapshots));
}

/** Keeps stepping, without new snapshots, until the last true stacks are confirmed. */
static double poll_settling(void *context)
{
	const struct recorder *recorder = context;
	return recorder->snapshots.held_count && !recorder->err
		       ? recorder->due - uwf_clock_seconds()
		       : -1;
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

struct uwf_error *uwf_record_program(struct uwf_capture *capture,
				     const struct uwf_record_options *options,
				     struct uwf_program_end *end_out)
{
	UWF_TRY(uwf_capture_check(capture));
	if (uwf_emulated_is_needed(options))
		return uwf_emulated_record(capture, options, end_out);
	UWF_AUTO(recorder_deinit)
	struct recorder recorder = {
		.capture = capture,
		.placer.capture = capture,
		.options = options,
		.jit = {.observer = capture->observer, .is_live = true},
		.tracer = {.client = &client, .context = &recorder, .observer = capture->observer},
		.period = options->hz ? 1.0 / options->hz : IDLE_SECONDS,
	};
	struct uwf_tracer *tracer = &recorder.tracer;
	if (options->function)
		UWF_TRY(start_stepping(&recorder));
	UWF_TRY(uwf_live_origin("record", options->argv, options->pid, &recorder.origin));
	UWF_TRY(uwf_tracer_start(tracer, options->argv, options->pid));
	if (options->argv && options->on_launch)
		options->on_launch(tracer->program.running_pid);
	// Breakpoints can be set only in a thread that is stopped.
	for (size_t i = 0; options->function && !options->argv && i < tracer->thread_count; i++)
		uwf_tracer_interrupt(tracer->threads[i]);
	recorder.due = uwf_clock_seconds() + recorder.period;
	uwf_tracer_run(tracer, poll_recording, &recorder);
	check_stepper(&recorder);
	recorder.due = uwf_clock_seconds() + SETTLE_SECONDS;
	uwf_tracer_run(tracer, poll_settling, &recorder);
	uwf_tracer_detach(tracer);
	struct uwf_error *err = options->function ? finish_stepping(&recorder) : NULL;
	err = uwf_error_first(UWF_TAKE(recorder.err), err);
	err = uwf_error_first(err, uwf_branch_log_save(&recorder.branches, &recorder.origin));
	*end_out = tracer->program;
	err = uwf_error_first(err, uwf_capture_flush(capture));
	if (options->await_end)
		options->await_end(end_out);
	err = uwf_error_first(err, uwf_jit_backlog_save(&recorder.backlog, &recorder.jit, capture));
	return uwf_error_first(err, uwf_capture_flush(capture));
}
