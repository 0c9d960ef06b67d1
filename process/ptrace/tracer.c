#include "process/ptrace/tracer.h"

#include "base/file.h"
#include "process/ptrace/cpu.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPTIONS                                                                                \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACESYSGOOD)

// This leaves ordinary children, such as workers, to their owners. A traced one always counts.
#define ONLY_TRACED ((int)__WCLONE)

#define SPIN_SECONDS 50e-6
// How long a thread may take to stop for being let go. A dead leader never does.
#define DETACH_SECONDS 1.0
enum { SLEEPING_WAIT_COUNT = 32 };

struct uwf_thread *uwf_tracer_find(const struct uwf_tracer *tracer, pid_t tid)
{
	for (size_t i = 0; i < tracer->thread_count; i++)
		if (tracer->threads[i]->tid == tid)
			return tracer->threads[i];
	return NULL;
}

/** NULL if the thread is gone, or is no longer ours. */
static struct uwf_thread *adopt(struct uwf_tracer *tracer, pid_t tid)
{
	struct uwf_thread *thread = uwf_tracer_find(tracer, tid);
	if (thread)
		return thread;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *status = uwf_proc_read(tid, "status", &text);
	uint64_t pid, tracer_pid;
	if (!uwf_status_number(status, "Tgid", 10, &pid) ||
	    !uwf_status_number(status, "TracerPid", 10, &tracer_pid) ||
	    (pid_t)tracer_pid != getpid())
		return NULL;
	thread = uwf_alloc(1, sizeof(*thread));
	thread->tid = tid;
	thread->pid = (pid_t)pid;
	return *UWF_APPEND(tracer->threads, tracer->thread_count) = thread;
}

static void forget(struct uwf_tracer *tracer, pid_t tid)
{
	uwf_proc_file_close(&tracer->stat_file);
	for (size_t i = 0; i < tracer->thread_count; i++) {
		struct uwf_thread *thread = tracer->threads[i];
		if (thread->tid != tid)
			continue;
		if (tracer->client->on_forget)
			tracer->client->on_forget(tracer->context, thread);
		tracer->threads[i] = tracer->threads[--tracer->thread_count];

		free(thread);
		return;
	}
}

static sigset_t child_signal(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	return set;
}

static void take_signals(struct uwf_tracer *tracer)
{
	sigset_t set = child_signal();
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &tracer->old_child_action);
	sigprocmask(SIG_BLOCK, &set, &tracer->old_mask);
	tracer->started = true;
}

static void restore_signals(const struct uwf_tracer *tracer)
{
	sigaction(SIGCHLD, &tracer->old_child_action, NULL);
	sigprocmask(SIG_SETMASK, &tracer->old_mask, NULL);
}

void uwf_tracer_deinit(struct uwf_tracer *tracer)
{
	while (tracer->thread_count)
		forget(tracer, tracer->threads[0]->tid);
	uwf_proc_file_close(&tracer->stat_file);
	free(tracer->threads);
	if (tracer->started)
		restore_signals(tracer);
}

static struct uwf_error *refusal(pid_t pid)
{
	if (errno == ESRCH)
		return uwf_error_hint(uwf_error_create("there is no process %d", pid),
				      "Check the id with 'ps'.");
	return uwf_error_hint(
		uwf_error_from_errno("cannot trace process %d", pid),
		"It must be yours, and have no other tracer. 'unwindfuzz doctor' shows "
		"what this machine allows.");
}

/** Polls waitpid() briefly, since a step ends sooner than a CPU wakes. 0 if none ended. */
static pid_t spin(struct uwf_tracer *tracer, int *status_out)
{
	if (tracer->sleeping_wait_count) {
		tracer->sleeping_wait_count--;
		return 0;
	}
	for (double end = uwf_clock_seconds() + SPIN_SECONDS; uwf_clock_seconds() < end;) {
		pid_t tid = waitpid(-1, status_out, ONLY_TRACED | WNOHANG);
		if (tid)
			return tid;
	}
	tracer->sleeping_wait_count = SLEEPING_WAIT_COUNT;
	return 0;
}

/** Keeps the list of threads up to date. Returns NULL if the stop's own thread is gone. */
static struct uwf_thread *note_stop(struct uwf_tracer *tracer, struct uwf_stop *stop)
{
	if (stop->kind == UWF_STOP_EXEC) {
		forget(tracer, stop->other_tid);
		forget(tracer, stop->tid);
	} else if (stop->other_tid) {
		adopt(tracer, stop->other_tid);
	}
	struct uwf_thread *thread = adopt(tracer, stop->tid);
	if (thread && (stop->kind == UWF_STOP_INTERRUPT || stop->kind == UWF_STOP_JOB_CONTROL)) {
		bool was_suspended = thread->suspended;
		thread->suspended = stop->kind == UWF_STOP_JOB_CONTROL;
		stop->kind = was_suspended ? UWF_STOP_JOB_CONTROL : stop->kind;
	}
	return thread;
}

/** Returns NULL if no thread stops in time, one ends, or a signal to this process comes first. */
static struct uwf_thread *await_stop(struct uwf_tracer *tracer, double seconds,
				     struct uwf_stop *stop_out)
{
	if (tracer->early_stop.tid) {
		*stop_out = tracer->early_stop;
		tracer->early_stop.tid = 0;
		return uwf_tracer_find(tracer, stop_out->tid);
	}
	int status;
	pid_t tid = spin(tracer, &status);
	sigset_t set = child_signal();
	struct timespec limit = {(time_t)seconds,
				 (long)((seconds - (double)(time_t)seconds) * 1e9)};
	while (!tid && (tid = waitpid(-1, &status, ONLY_TRACED | WNOHANG)) == 0)
		if (sigtimedwait(&set, NULL, &limit) < 0)
			return NULL;
	while (tid < 0 && tracer->thread_count)
		forget(tracer, tracer->threads[0]->tid);
	if (tid > 0 && WIFSTOPPED(status)) {
		*stop_out = uwf_stop_decode(tid, status);
		return note_stop(tracer, stop_out);
	}
	forget(tracer, tid);
	if (tid == tracer->program.running_pid)
		tracer->program = (struct uwf_program_end){.has_status = true, .status = status};
	return NULL;
}

static void resume(struct uwf_tracer *tracer, struct uwf_thread *thread, enum uwf_resume how,
		   int signal)
{
	// This fails only if the thread was killed, which the next wait reports.
	uwf_ptrace_resume(thread->tid,
			  thread->suspended && how != UWF_RESUME_DETACH ? UWF_RESUME_LISTEN : how,
			  signal);
	if (how == UWF_RESUME_DETACH)
		forget(tracer, thread->tid);
}

struct held_child {
	const struct uwf_tracer *tracer;
	int go[2];
};

static void wait_until_traced(void *context)
{
	struct held_child *held = context;
	char go;
	restore_signals(held->tracer);
	close(held->go[1]);
	if (TEMP_FAILURE_RETRY(read(held->go[0], &go, 1)) != 1)
		_exit(127);
}

/** Lets the child run up to its exec, which closes the pipe. Returns errno if that fails. */
static int await_exec(struct uwf_tracer *tracer, int failure_fd)
{
	int number = 0;
	fcntl(failure_fd, F_SETFL, O_NONBLOCK);
	for (struct uwf_stop stop;
	     read(failure_fd, &number, sizeof(number)) < 0 && errno == EAGAIN;) {
		struct uwf_thread *thread = await_stop(tracer, 0.001, &stop);
		if (thread && stop.kind == UWF_STOP_EXEC) {
			tracer->early_stop = stop;
			break;
		}
		if (thread)
			resume(tracer, thread, UWF_RESUME_RUN, stop.signal);
	}
	return number;
}

static struct uwf_error *launch(struct uwf_tracer *tracer, char *const *argv)
{
	struct held_child held = {.tracer = tracer};
	if (pipe2(held.go, O_CLOEXEC) != 0)
		return uwf_error_from_errno("cannot make a pipe");
	UWF_AUTO(uwf_fd_close) int failure_fd = -1;
	pid_t pid = 0;
	struct uwf_launch program = {
		.argv = (const char *const *)argv, .prepare = wait_until_traced, .context = &held};
	struct uwf_error *err = uwf_launch_begin(&program, &pid, &failure_fd);
	if (!err &&
	    (ptrace(PTRACE_SEIZE, pid, NULL, OPTIONS) != 0 || write(held.go[1], "", 1) != 1))
		err = refusal(pid);
	close(held.go[0]);
	close(held.go[1]);
	if (!err) {
		tracer->program.running_pid = pid;
		adopt(tracer, pid);
		if ((errno = await_exec(tracer, failure_fd)))
			err = uwf_error_from_errno("cannot run %s", argv[0]);
	}
	if (err && pid)
		uwf_pid_reap(pid);
	return err;
}

static struct uwf_error *attach(struct uwf_tracer *tracer, pid_t pid)
{
	if (ptrace(PTRACE_SEIZE, pid, NULL, OPTIONS) != 0)
		return refusal(pid);
	adopt(tracer, pid);
	// A thread that is not attached yet may start another, so go on until none is new.
	for (size_t known_count = 0; known_count != tracer->thread_count;) {
		known_count = tracer->thread_count;
		UWF_AUTO(uwf_freep) int *tids = NULL;
		for (size_t i = 0, count = uwf_proc_list(pid, "task", &tids); i < count; i++)
			if (!uwf_tracer_find(tracer, tids[i]) &&
			    ptrace(PTRACE_SEIZE, tids[i], NULL, OPTIONS) == 0)
				adopt(tracer, tids[i]);
	}
	for (size_t i = 0; i < tracer->thread_count; i++)
		tracer->threads[i]->was_attached = true;
	return NULL;
}

struct uwf_error *uwf_tracer_start(struct uwf_tracer *tracer, char *const *argv, pid_t pid)
{
	take_signals(tracer);
	return argv ? launch(tracer, argv) : attach(tracer, pid);
}

void uwf_tracer_interrupt(const struct uwf_thread *thread)
{
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
}

void uwf_tracer_request_sample(struct uwf_thread *thread)
{
	thread->sample_is_due = true;
	uwf_tracer_interrupt(thread);
}

bool uwf_tracer_begin_calls(const struct uwf_thread *thread)
{
	long options = OPTIONS | PTRACE_O_EXITKILL;
	if (ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, options | PTRACE_O_SUSPEND_SECCOMP) == 0)
		return true;
	ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, options);
	return false;
}

void uwf_tracer_end_calls(const struct uwf_thread *thread)
{
	ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, OPTIONS);
}

/** One whose call is being finished stops by itself when that returns. */
static bool may_run_code(const struct uwf_thread *thread)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	char state = *uwf_stat_text(uwf_proc_read(thread->tid, "stat", &text), UWF_STAT_STATE);
	return !strchr("tTZX", state) && !uwf_repair_is_under_way(&thread->repair);
}

bool uwf_tracer_hold_others(const struct uwf_tracer *tracer, const struct uwf_thread *thread)
{
	enum { POLL_MICROSECONDS = 100 };
	UWF_EACH(other, tracer->threads, tracer->thread_count)
		if ((*other)->pid == thread->pid && may_run_code(*other))
			uwf_tracer_interrupt(*other);
	double deadline = uwf_clock_seconds() + DETACH_SECONDS;
	UWF_EACH(other, tracer->threads, tracer->thread_count)
		for (; (*other)->pid == thread->pid && may_run_code(*other);
		     usleep(POLL_MICROSECONDS))
			if (uwf_clock_seconds() > deadline)
				return false;
	return true;
}

enum disposition { SIGNAL_DEFAULT, SIGNAL_CAUGHT, SIGNAL_IGNORED };

static enum disposition read_disposition(struct uwf_tracer *tracer, pid_t tid, int signal)
{
	// `stat` is the quicker file, but lacks the real-time signals.
	enum { STAT_SIGNAL_MAX = 31 };
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uint64_t caught = 0, ignored = 0;
	if (signal <= STAT_SIGNAL_MAX) {
		const char *stat = uwf_proc_file_read(&tracer->stat_file, tid, "stat", &text);
		caught = uwf_stat_number(stat, UWF_STAT_CAUGHT_SIGNALS);
		ignored = uwf_stat_number(stat, UWF_STAT_IGNORED_SIGNALS);
	} else {
		const char *status = uwf_proc_read(tid, "status", &text);
		uwf_status_number(status, "SigCgt", 16, &caught);
		uwf_status_number(status, "SigIgn", 16, &ignored);
	}
	if (caught >> (signal - 1) & 1)
		return SIGNAL_CAUGHT;
	bool is_ignored = ignored >> (signal - 1) & 1 || signal == SIGCHLD || signal == SIGURG ||
			  signal == SIGWINCH;
	return is_ignored ? SIGNAL_IGNORED : SIGNAL_DEFAULT;
}

/** For a stop that would not have woken the thread if it were not traced. */
static void hide_stop(const struct uwf_tracer *tracer, struct uwf_thread *thread)
{
	uwf_repair_begin(&thread->repair, thread->tid, tracer->phase != UWF_TRACER_DETACHING_NOW);
}

/** Returns whether the program has a handler for it. */
static bool handle_signal(struct uwf_tracer *tracer, struct uwf_thread *thread, int signal)
{
	enum disposition disposition = read_disposition(tracer, thread->tid, signal);
	bool is_caught = disposition == SIGNAL_CAUGHT;
	if (tracer->client->on_signal)
		thread->enters_handler =
			tracer->client->on_signal(tracer->context, thread, signal, is_caught) &&
			is_caught;
	if (disposition == SIGNAL_IGNORED)
		hide_stop(tracer, thread);
	return is_caught;
}

static enum uwf_resume choose_resume(struct uwf_tracer *tracer, struct uwf_thread *thread,
				     const struct uwf_stop *stop, bool is_caught)
{
	const struct uwf_tracer_client *client = tracer->client;
	if (thread->enters_handler)
		return UWF_RESUME_STEP;
	if (uwf_repair_is_under_way(&thread->repair))
		return UWF_RESUME_TO_SYSCALL;
	if (tracer->phase == UWF_TRACER_FOLLOWING)
		return client->choose_resume
			       ? client->choose_resume(tracer->context, thread, is_caught)
			       : UWF_RESUME_RUN;
	if (client->release && !client->release(tracer->context, thread))
		return UWF_RESUME_STEP;
	return stop->kind == UWF_STOP_SYSCALL ? UWF_RESUME_RUN : UWF_RESUME_DETACH;
}

static void handle_stop(struct uwf_tracer *tracer, struct uwf_thread *thread, struct uwf_stop stop)
{
	const struct uwf_tracer_client *client = tracer->client;
	bool has_entered = thread->enters_handler && uwf_stop_ends_step(&stop), is_caught = false;
	if (thread->steps_into_handler && uwf_stop_ends_step(&stop))
		uwf_cpu_clean_signal_frame(thread->tid);
	bool is_clients = client->on_stop && client->on_stop(tracer->context, thread, &stop);
	thread->enters_handler = false;
	thread->is_between_repairs =
		tracer->phase != UWF_TRACER_FOLLOWING && uwf_repair_is_under_way(&thread->repair);
	if (has_entered) {
		client->on_handler(tracer->context, thread);
		stop.signal = 0;
	} else if (uwf_repair_advance(&thread->repair, &stop) || is_clients) {
		stop.signal = 0;
	} else if (stop.kind == UWF_STOP_SIGNAL) {
		is_caught = handle_signal(tracer, thread, stop.signal);
	} else if (stop.kind == UWF_STOP_INTERRUPT) {
		if (thread->sample_is_due)
			client->on_sample(tracer->context, thread);
		thread->sample_is_due = false;
		hide_stop(tracer, thread);
	}
	enum uwf_resume how = choose_resume(tracer, thread, &stop, is_caught);
	// Any stop uses up a pending interrupt, so one that is still wanted is sent again.
	if (how == UWF_RESUME_RUN
		    ? thread->sample_is_due || tracer->phase != UWF_TRACER_FOLLOWING
		    : how == UWF_RESUME_TO_SYSCALL && tracer->phase == UWF_TRACER_DETACHING_NOW)
		uwf_tracer_interrupt(thread);
	thread->steps_into_handler = is_caught && how == UWF_RESUME_STEP;
	resume(tracer, thread, how, stop.signal);
	if (client->on_resumed)
		client->on_resumed(tracer->context, &stop);
}

void uwf_tracer_run(struct uwf_tracer *tracer, double (*poll)(void *context), void *context)
{
	for (double seconds; tracer->thread_count && (seconds = poll(context)) >= 0;) {
		struct uwf_stop stop;
		struct uwf_thread *thread = await_stop(tracer, seconds, &stop);
		if (thread)
			handle_stop(tracer, thread, stop);
	}
}

static double time_until(void *deadline)
{
	return *(double *)deadline - uwf_clock_seconds();
}

static const struct uwf_thread *find_repair(const struct uwf_tracer *tracer)
{
	for (size_t i = 0; i < tracer->thread_count; i++)
		if (uwf_repair_is_under_way(&tracer->threads[i]->repair) ||
		    tracer->threads[i]->is_between_repairs)
			return tracer->threads[i];
	return NULL;
}

static double poll_repairs(void *context)
{
	const struct uwf_tracer *tracer = context;
	return find_repair(tracer) && !tracer->observer->interrupted() ? UWF_TRACER_IDLE_SECONDS
								       : -1;
}

static void await_repairs(struct uwf_tracer *tracer)
{
	if (!tracer->observer || poll_repairs(tracer) < 0)
		return;
	tracer->observer->notice("waiting for thread %d to finish a system call, which letting it "
				 "go now would cut short",
				 find_repair(tracer)->tid);
	uwf_tracer_run(tracer, poll_repairs, tracer);
}

void uwf_tracer_detach(struct uwf_tracer *tracer)
{
	while (tracer->phase != UWF_TRACER_DETACHING_NOW) {
		tracer->phase++;
		for (size_t i = 0; i < tracer->thread_count; i++)
			uwf_tracer_interrupt(tracer->threads[i]);
		uwf_tracer_run(tracer, time_until, &(double){uwf_clock_seconds() + DETACH_SECONDS});
		await_repairs(tracer);
	}
}
