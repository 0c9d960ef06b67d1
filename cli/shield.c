#include "cli/shield.h"

#include "cli/console.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

// A child that cannot finish must not become one that the user has no way to kill.
enum { ORPHAN_SECONDS = 10, POLL_MICROSECONDS = 5000, STATUS_FAILED = 2 };

static pid_t front;

static void on_told(int signal)
{
	(void)signal;
	uwf_console_interrupt();
	if (getppid() != front)
		alarm(ORPHAN_SECONDS);
}

__attribute__((noreturn)) static void await_child(pid_t child)
{
	int status = 0;
	bool was_told = false;
	while (waitpid(child, &status, WNOHANG) == 0) {
		if (!was_told && uwf_console.interrupted())
			was_told = kill(child, SIGRTMIN) == 0;
		usleep(POLL_MICROSECONDS);
	}
	if (WIFSIGNALED(status)) {
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED);
}

struct uwf_error *uwf_shield_raise(void)
{
	fflush(NULL);
	front = getpid();
	signal(SIGCHLD, SIG_DFL);
	sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_told, .sa_flags = SA_RESTART},
		  NULL);
	pid_t child = fork();
	if (child < 0)
		return uwf_error_hint(uwf_error_from_errno("cannot start a process to trace with"),
				      "Check the limit on processes ('ulimit -u').");
	if (child)
		await_child(child);
	setpgid(0, 0);
	signal(SIGTTOU, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	if (prctl(PR_SET_PDEATHSIG, SIGRTMIN) != 0 || getppid() != front)
		_exit(STATUS_FAILED);
	return NULL;
}
