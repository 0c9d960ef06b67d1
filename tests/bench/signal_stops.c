// `signal_stops COMMAND...` does only what a faithful recording cannot do without: at each signal
// it reads the mappings, and steps into the handler, whose frame shows the signal stack.
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static int await_signal(pid_t pid)
{
	int status;
	return waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	pid_t pid = fork();
	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[1], argv + 1);
		_exit(127);
	}
	char text[16 << 10];
	snprintf(text, sizeof(text), "/proc/%d/maps", pid);
	int fd = await_signal(pid) ? open(text, O_RDONLY) : -1;
	if (fd < 0)
		return 2;
	for (long signal;
	     ptrace(PTRACE_CONT, pid, NULL, NULL) == 0 && (signal = await_signal(pid));) {
		for (ssize_t off = 0, got; (got = pread(fd, text, sizeof(text), off)) > 0;)
			off += got;
		ptrace(PTRACE_SINGLESTEP, pid, NULL, signal);
		await_signal(pid);
	}
	return 0;
}
