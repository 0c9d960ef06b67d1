/* `step_loop N COMMAND...` single-steps the command N times, and does nothing else. */
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	pid_t pid = fork();
	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[2], argv + 2);
		_exit(127);
	}
	int status;
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		if (waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
			return 2;
		ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL);
	}
	return kill(pid, SIGKILL) != 0 || waitpid(pid, &status, 0) != pid ? 2 : 0;
}
