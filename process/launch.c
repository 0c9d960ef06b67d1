#include "process/launch.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SPARE_FD = 64 };

pid_t uwf_launch_fork(int death_signal)
{
	pid_t parent = getpid(), pid = fork();
	// The parent may have ended before the child asked to be told.
	if (!pid && death_signal &&
	    (prctl(PR_SET_PDEATHSIG, death_signal) != 0 || getppid() != parent))
		_exit(2);
	return pid;
}

bool uwf_fds_place(const int *fds, size_t count, int first_fd)
{
	// Moving them all out of the way first keeps one from overwriting another.
	int moved[UWF_LAUNCH_MAX_FDS];
	for (size_t i = 0; i < count; i++)
		moved[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, SPARE_FD);
	for (size_t i = 0; i < count; i++) {
		if (fds[i] < 0)
			close(first_fd + (int)i);
		else if (dup2(moved[i], first_fd + (int)i) < 0)
			return false;
		uwf_fd_close(&moved[i]);
	}
	return true;
}

static void become_helper(void)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setpgid(0, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	// Under gdb or setarch -R, a worker would always sit on the recorded addresses.
	personality((unsigned)personality(0xffffffff) & ~(unsigned)ADDR_NO_RANDOMIZE);
}

__attribute__((noreturn)) static void run_child(const struct uwf_launch *launch, int failure_fd)
{
	if (launch->fd_count)
		failure_fd = fcntl(failure_fd, F_DUPFD_CLOEXEC, SPARE_FD);
	if (launch->role == UWF_LAUNCH_HELPER)
		become_helper();
	if (launch->prepare)
		launch->prepare(launch->context);
	if (uwf_fds_place(launch->fds, launch->fd_count, launch->first_fd))
		execvp(launch->argv[0], (char *const *)launch->argv);
	int number = errno;
	_exit(write(failure_fd, &number, sizeof(number)) > 0 ? 127 : 126);
}

struct uwf_error *uwf_launch_begin(const struct uwf_launch *launch, pid_t *pid_out,
				   int *failure_fd_out)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return uwf_error_from_errno("cannot make a pipe for %s", launch->argv[0]);
	pid_t pid = uwf_launch_fork(launch->role == UWF_LAUNCH_PROGRAM ? 0 : SIGKILL);
	if (!pid)
		run_child(launch, ends[1]);
	struct uwf_error *err =
		pid < 0 ? uwf_error_from_errno("cannot run %s", launch->argv[0]) : NULL;
	close(ends[1]);
	if (err) {
		close(ends[0]);
		return err;
	}
	*pid_out = pid;
	*failure_fd_out = ends[0];
	return NULL;
}

struct uwf_error *uwf_launch(const struct uwf_launch *launch, pid_t *pid_out)
{
	UWF_AUTO(uwf_fd_close) int failure_fd = -1;
	pid_t pid = 0;
	int number;
	UWF_TRY(uwf_launch_begin(launch, &pid, &failure_fd));
	if (TEMP_FAILURE_RETRY(read(failure_fd, &number, sizeof(number))) <= 0) {
		*pid_out = pid;
		return NULL;
	}
	uwf_pid_reap(pid);
	errno = number;
	return uwf_error_from_errno("cannot run %s", launch->argv[0]);
}

struct uwf_error *uwf_launch_in_foreground(const struct uwf_launch *launch, int *status_out)
{
	pid_t pid = 0;
	struct sigaction old;
	UWF_TRY(uwf_launch(launch, &pid));
	sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &old);
	*status_out = uwf_pid_reap(pid);
	sigaction(SIGINT, &old, NULL);
	return NULL;
}

bool uwf_program_was_interrupted(const struct uwf_program_end *end)
{
	return end->has_status && WIFSIGNALED(end->status) && WTERMSIG(end->status) == SIGINT;
}

bool uwf_program_is_running(struct uwf_program_end *end)
{
	pid_t ended = end->running_pid ? waitpid(end->running_pid, &end->status, WNOHANG) : 0;
	end->has_status |= ended > 0 && !WIFSTOPPED(end->status);
	if (end->has_status || ended < 0)
		end->running_pid = 0;
	return end->running_pid;
}

bool uwf_pid_has_ended(pid_t pid)
{
	siginfo_t info = {0};
	return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

int uwf_pid_reap(pid_t pid)
{
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

int uwf_pid_kill(pid_t pid)
{
	kill(-pid, SIGKILL);
	kill(pid, SIGKILL);
	return uwf_pid_reap(pid);
}

void uwf_status_exit(int status)
{
	if (WIFSIGNALED(status)) {
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 2);
}

char *uwf_status_describe(int status)
{
	if (WIFSIGNALED(status))
		return uwf_alloc_format("was killed by %s",
					uwf_signal_format((uint32_t)WTERMSIG(status)).text);
	return uwf_alloc_format("exited with status %d", WEXITSTATUS(status));
}

void uwf_launch_again_with_stack(const char *path, char *const *argv, uint64_t limit_size)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur == limit_size ||
	    setrlimit(RLIMIT_STACK, &(struct rlimit){limit_size, limit.rlim_max}) != 0)
		return;
	execv(path, argv);
	setrlimit(RLIMIT_STACK, &limit);
}
