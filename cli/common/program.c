#include "cli/common/program.h"

#include "cli/common/console.h"

#include <signal.h>
#include <unistd.h>

// The child's time to detach once its parent has died. After that it is killed.
enum { ORPHAN_SECONDS = 10, POLL_MICROSECONDS = 5000 };

static pid_t user_process;

static void on_told(int signal)
{
	(void)signal;
	uwf_console_interrupt();
	if (getppid() != user_process)
		alarm(ORPHAN_SECONDS);
}

__attribute__((noreturn)) static void await_child(pid_t child)
{
	struct uwf_program_end end = {.running_pid = child};
	bool was_told = false;
	while (uwf_program_is_running(&end)) {
		if (!was_told && uwf_console.interrupted())
			was_told = kill(child, SIGRTMIN) == 0;
		usleep(POLL_MICROSECONDS);
	}
	uwf_status_exit(end.status);
}

struct uwf_error *uwf_tracer_child_start(void)
{
	fflush(NULL);
	user_process = getpid();
	signal(SIGCHLD, SIG_DFL);
	sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_told, .sa_flags = SA_RESTART},
		  NULL);
	pid_t child = uwf_launch_fork(SIGRTMIN);
	if (child < 0)
		return uwf_error_hint(uwf_error_from_errno("cannot start a process to trace with"),
				      "Check the limit on processes ('ulimit -u').");
	if (child)
		await_child(child);
	setpgid(0, 0);
	signal(SIGTTOU, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);

	return NULL;
}

struct uwf_error *uwf_tracer_child_start_with_traps(pid_t pid)
{
	UWF_TRY(uwf_tracer_child_start());
	uwf_console.notice("warning: process %d will die if its tracer, process %d, is killed with "
			   "SIGKILL. Ending unwindfuzz in any other way is safe",
			   pid, getpid());
	return NULL;
}

void uwf_program_see_out(struct uwf_program_end *end)
{
	fflush(stdout);
	if (!uwf_console.interrupted() && uwf_program_is_running(end))
		uwf_console.notice("waiting for the program, process %d, to end", end->running_pid);
	uwf_program_await(end);
	uwf_program_report(end);
}

void uwf_program_await(struct uwf_program_end *end)
{
	for (bool from_terminal; uwf_program_is_running(end); usleep(POLL_MICROSECONDS)) {
		int signal = uwf_console_interruption(&from_terminal);
		if (signal && !from_terminal)
			kill(end->running_pid, signal);
		if (signal)
			return;
	}
}

void uwf_program_report(const struct uwf_program_end *end)
{
	UWF_AUTO(uwf_freep) char *ending = uwf_status_describe(end->status);
	if (end->has_status && end->status)
		uwf_console.notice("the program %s", ending);
}
