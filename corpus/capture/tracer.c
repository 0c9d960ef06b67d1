#include "corpus/capture/tracer.h"

#include "core/file.h"
#include "core/observer.h"
#include "core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPTIONS                                                                                \
	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | \
	 PTRACE_O_TRACESYSGOOD)

#define SPIN_SECONDS 50e-6
enum { RESTFUL_COUNT = 32 };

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

static void close_files(struct uwf_tracer *tracer)
{
	uwf_proc_file_close(&tracer->maps_file);
	uwf_proc_file_close(&tracer->stat_file);
}

static void forget(struct uwf_tracer *tracer, pid_t tid)
{
	close_files(tracer);
	for (size_t i = 0; i < tracer->thread_count; i++) {
		struct uwf_thread *thread = tracer->threads[i];
		if (thread->tid != tid)
			continue;
		if (tracer->on_forget)
			tracer->on_forget(tracer->forget_context, thread);
		tracer->threads[i] = tracer->threads[--tracer->thread_count];
		uwf_bytes_deinit(&thread->maps_text);
		uwf_layout_unref(thread->layout);
		uwf_snapshot_unref(thread->pending);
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

static void start(struct uwf_tracer *tracer)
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
	close_files(tracer);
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

static void exec_when_told(const struct uwf_tracer *tracer, char *const *argv, int go_fd,
			   int failure_fd)
{
	char go;
	restore_signals(tracer);
	if (TEMP_FAILURE_RETRY(read(go_fd, &go, 1)) == 1)
		execvp(argv[0], argv);
	int number = errno;
	_exit(write(failure_fd, &number, sizeof(number)) > 0 ? 127 : 126);
}

/** Lets the child run up to its exec, which closes the pipe. Returns errno if that fails. */
static int await_exec(struct uwf_tracer *tracer, int failure_fd)
{
	int number = 0;
	for (struct uwf_stop stop;
	     read(failure_fd, &number, sizeof(number)) < 0 && errno == EAGAIN;) {
		if (!uwf_tracer_wait(tracer, 0.001, &stop))
			continue;
		if (stop.kind == UWF_STOP_OTHER) {
			tracer->early_stop = stop;
			break;
		}
		uwf_tracer_resume(tracer, stop.thread, UWF_RESUME_RUN, stop.signal);
	}
	return number;
}

struct uwf_error *uwf_tracer_launch(struct uwf_tracer *tracer, char *const *argv)
{
	int go[2], failure[2];
	if (pipe2(go, O_CLOEXEC) != 0 || pipe2(failure, O_CLOEXEC | O_NONBLOCK) != 0)
		return uwf_error_from_errno("cannot make a pipe");
	start(tracer);
	pid_t pid = fork();
	if (pid == 0) {
		close(go[1]);
		exec_when_told(tracer, argv, go[0], failure[1]);
	}
	struct uwf_error *err = NULL;
	if (pid < 0)
		err = uwf_error_from_errno("cannot start %s", argv[0]);
	else if (ptrace(PTRACE_SEIZE, pid, NULL, OPTIONS) != 0 || write(go[1], "", 1) != 1)
		err = refusal(pid);
	close(go[0]);
	close(go[1]);
	close(failure[1]);
	if (!err) {
		tracer->child = pid;
		adopt(tracer, pid);
		if ((errno = await_exec(tracer, failure[0])))
			err = uwf_error_from_errno("cannot run %s", argv[0]);
	}
	close(failure[0]);
	if (err && pid > 0)
		waitpid(pid, NULL, 0);
	return err;
}

struct uwf_error *uwf_tracer_attach(struct uwf_tracer *tracer, pid_t pid)
{
	start(tracer);
	if (ptrace(PTRACE_SEIZE, pid, NULL, OPTIONS) != 0)
		return refusal(pid);
	adopt(tracer, pid);
	// A thread that is not attached yet may start another, so go on until none is new.
	UWF_AUTO(uwf_freep) char *folder = uwf_alloc_format("/proc/%d/task", pid);
	for (size_t known_count = 0; known_count != tracer->thread_count;) {
		known_count = tracer->thread_count;
		UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
		UWF_TRY(uwf_folder_list(folder, "", &paths));
		for (size_t i = 0; i < paths.count; i++) {
			pid_t tid = (pid_t)strtol(uwf_path_name(paths.items[i]), NULL, 10);
			if (!uwf_tracer_find(tracer, tid) &&
			    ptrace(PTRACE_SEIZE, tid, NULL, OPTIONS) == 0)
				adopt(tracer, tid);
		}
	}
	return NULL;
}

static struct uwf_stop classify(struct uwf_tracer *tracer, pid_t tid, int status)
{
	int event = status >> 16, signal = WSTOPSIG(status);
	unsigned long other_tid = 0;
	if (event && event != PTRACE_EVENT_STOP)
		ptrace(PTRACE_GETEVENTMSG, tid, NULL, &other_tid);
	if (event == PTRACE_EVENT_EXEC) {
		// The thread that called exec has taken over its leader's id.
		forget(tracer, (pid_t)other_tid);
		forget(tracer, tid);
	} else if (other_tid) {
		adopt(tracer, (pid_t)other_tid);
	}
	struct uwf_stop stop = {adopt(tracer, tid), UWF_STOP_OTHER, 0};
	if (stop.thread && event == PTRACE_EVENT_STOP) {
		bool was_suspended = stop.thread->suspended;
		stop.thread->suspended = signal != SIGTRAP;
		stop.kind = was_suspended || signal != SIGTRAP ? UWF_STOP_JOB_CONTROL
							       : UWF_STOP_INTERRUPT;
	} else if (signal == (SIGTRAP | 0x80)) {
		stop.kind = UWF_STOP_SYSCALL;
	} else if (!event) {
		stop = (struct uwf_stop){stop.thread, UWF_STOP_SIGNAL, signal};
	}
	return stop;
}

/** A step ends sooner than a sleeping CPU wakes. As waitpid(), which it gives up on with 0. */
static pid_t spin(struct uwf_tracer *tracer, int *status_out)
{
	if (tracer->restful_count) {
		tracer->restful_count--;
		return 0;
	}
	for (double end = uwf_clock_seconds() + SPIN_SECONDS; uwf_clock_seconds() < end;) {
		pid_t tid = waitpid(-1, status_out, __WALL | WNOHANG);
		if (tid)
			return tid;
	}
	tracer->restful_count = RESTFUL_COUNT;
	return 0;
}

bool uwf_tracer_wait(struct uwf_tracer *tracer, double seconds, struct uwf_stop *stop_out)
{
	if (tracer->early_stop.thread) {
		*stop_out = tracer->early_stop;
		tracer->early_stop.thread = NULL;
		return true;
	}
	int status;
	pid_t tid = spin(tracer, &status);
	sigset_t set = child_signal();
	struct timespec limit = {(time_t)seconds,
				 (long)((seconds - (double)(time_t)seconds) * 1e9)};
	while (!tid && (tid = waitpid(-1, &status, __WALL | WNOHANG)) == 0)
		if (sigtimedwait(&set, NULL, &limit) < 0)
			return false;
	while (tid < 0 && tracer->thread_count)
		forget(tracer, tracer->threads[0]->tid);
	if (tid < 0)
		return false;
	if (WIFSTOPPED(status)) {
		*stop_out = classify(tracer, tid, status);
		return stop_out->thread;
	}
	forget(tracer, tid);
	if (tid == tracer->child) {
		tracer->child = 0;
		tracer->status = status;
	}
	return false;
}

bool uwf_stop_ends_step(const struct uwf_stop *stop)
{
	// A SIGTRAP that someone sent has a code of 0 or less.
	siginfo_t info;
	return stop->kind == UWF_STOP_SIGNAL && stop->signal == SIGTRAP &&
	       ptrace(PTRACE_GETSIGINFO, stop->thread->tid, NULL, &info) == 0 && info.si_code > 0 &&
	       info.si_code != SI_KERNEL;
}

void uwf_tracer_resume(struct uwf_tracer *tracer, struct uwf_thread *thread, enum uwf_resume how,
		       int signal)
{
	static const enum __ptrace_request requests[] = {PTRACE_CONT, PTRACE_SINGLESTEP,
							 PTRACE_SYSCALL, PTRACE_DETACH};
	bool stays = thread->suspended && how != UWF_RESUME_DETACH;
	// This fails only if the thread was killed, which the next wait reports.
	ptrace(stays ? PTRACE_LISTEN : requests[how], thread->tid, NULL, (long)signal);
	if (how == UWF_RESUME_DETACH)
		forget(tracer, thread->tid);
}

void uwf_tracer_interrupt(const struct uwf_thread *thread)
{
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
}
