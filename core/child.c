#include "core/child.h"

#include "core/file.h"
#include "core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_KEPT_SIZE = 32 << 10, DRAIN_MAX_READS = 16, SPARE_FD = 64 };

static bool arrange_fds(int output_fd, const int *fds, size_t fd_count)
{
	// Moving them all out of the way first keeps one from overwriting another.
	int wanted[UWF_CHILD_FIRST_FD + UWF_CHILD_MAX_FDS] = {
		open("/dev/null", O_RDONLY | O_CLOEXEC), output_fd, output_fd};
	for (size_t i = 0; i < fd_count; i++)
		wanted[UWF_CHILD_FIRST_FD + i] = fds[i];
	int count = UWF_CHILD_FIRST_FD + (int)fd_count;
	for (int i = 0; i < count; i++)
		wanted[i] = fcntl(wanted[i], F_DUPFD_CLOEXEC, SPARE_FD);
	for (int i = 0; i < count; i++)
		if (dup2(wanted[i], i) < 0)
			return false;
	return true;
}

static void become(const char *const *argv, pid_t parent)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setpgid(0, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	// Under gdb or setarch -R, a worker would always sit on the recorded addresses.
	personality((unsigned)personality(0xffffffff) & ~(unsigned)ADDR_NO_RANDOMIZE);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
		execvp(argv[0], (char *const *)argv);
}

struct uwf_error *uwf_child_start(struct uwf_child *child, const char *const *argv, const int *fds,
				  size_t fd_count)
{
	int output[2], failure[2];
	if (pipe2(output, O_CLOEXEC) != 0 || pipe2(failure, O_CLOEXEC) != 0)
		return uwf_error_from_errno("cannot make a pipe for %s", argv[0]);
	pid_t parent = getpid(), pid = fork();
	int number = errno;
	if (pid == 0) {
		int failure_fd = fcntl(failure[1], F_DUPFD_CLOEXEC, SPARE_FD);
		if (arrange_fds(output[1], fds, fd_count))
			become(argv, parent);
		number = errno;
		_exit(write(failure_fd, &number, sizeof(number)) > 0 ? 127 : 126);
	}
	close(output[1]);
	close(failure[1]);
	bool failed = pid < 0 || TEMP_FAILURE_RETRY(read(failure[0], &number, sizeof(number))) > 0;
	close(failure[0]);
	fcntl(output[0], F_SETFL, O_NONBLOCK);
	*child = (struct uwf_child){.pid = pid < 0 ? 0 : pid, .output_fd = output[0]};
	if (!failed)
		return NULL;
	uwf_child_deinit(child);
	errno = number;
	return uwf_error_from_errno("cannot run %s", argv[0]);
}

void uwf_child_deinit(struct uwf_child *child)
{
	uwf_child_stop(child);
	uwf_fd_close(&child->output_fd);
	uwf_bytes_deinit(&child->output);
}

static void drop_middle(struct uwf_bytes *output)
{
	if (output->size <= 3 * (size_t)OUTPUT_KEPT_SIZE)
		return;
	memmove(output->data + OUTPUT_KEPT_SIZE, output->data + output->size - OUTPUT_KEPT_SIZE,
		OUTPUT_KEPT_SIZE);
	output->size = 2 * (size_t)OUTPUT_KEPT_SIZE;
}

void uwf_child_drain(struct uwf_child *child)
{
	uint8_t chunk[16 << 10];
	for (int i = 0; i < DRAIN_MAX_READS && child->output_fd >= 0; i++) {
		ssize_t got = read(child->output_fd, chunk, sizeof(chunk));
		if (got == 0)
			uwf_fd_close(&child->output_fd);
		if (got <= 0)
			return;
		uwf_bytes_put(&child->output, chunk, (size_t)got);
		drop_middle(&child->output);
	}
}

bool uwf_child_poll(struct uwf_child *child, int fd, int timeout_ms)
{
	struct pollfd watched[] = {{fd, POLLIN, 0}, {child->output_fd, POLLIN, 0}};
	if (poll(watched, 2, timeout_ms) <= 0)
		return false;
	if (watched[1].revents)
		uwf_child_drain(child);
	return watched[0].revents;
}

bool uwf_child_wait(struct uwf_child *child, int timeout_ms)
{
	for (int waited_ms = 0; child->pid; waited_ms++) {
		// Leaving it unreaped keeps its id, and so its group's, from being reused.
		siginfo_t info = {0};
		if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
		    info.si_pid)
			break;
		if (waited_ms >= timeout_ms)
			return false;
		uwf_child_drain(child);
		usleep(1000);
	}
	uwf_child_stop(child);
	return true;
}

void uwf_child_stop(struct uwf_child *child)
{
	if (!child->pid)
		return;
	kill(-child->pid, SIGKILL);
	kill(child->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child->pid, &child->status, 0));
	child->pid = 0;
	uwf_child_drain(child);
}

char *uwf_status_describe(int status)
{
	if (WIFSIGNALED(status))
		return uwf_alloc_format("was killed by %s",
					uwf_signal_format((uint32_t)WTERMSIG(status)).text);
	return uwf_alloc_format("exited with status %d", WEXITSTATUS(status));
}
