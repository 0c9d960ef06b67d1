// count_steps COMMAND...: single-steps a one-threaded program, and prints to standard error how
// many distinct instructions it ran, and how many in all.
#include <search.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static int compare(const void *left, const void *right)
{
	return (left > right) - (left < right);
}

static void count(const void *node, VISIT visit, void *total)
{
	(void)node;
	*(long *)total += visit == leaf || visit == postorder;
}

int main(int argc, char **argv)
{
	pid_t pid = argc > 1 ? fork() : -1;
	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	void *seen = NULL;
	long distinct = 0, all = 0;
	for (int status; pid > 0 && waitpid(pid, &status, 0) == pid && WIFSTOPPED(status); all++) {
		tsearch((void *)ptrace(PTRACE_PEEKUSER, pid, offsetof(struct user, regs.rip), NULL),
			&seen, compare);
		ptrace(PTRACE_SINGLESTEP, pid, NULL,
		       WSTOPSIG(status) == SIGTRAP ? 0L : WSTOPSIG(status));
	}
	twalk_r(seen, count, &distinct);
	fprintf(stderr, "%ld %ld\n", distinct, all);
	return !distinct;
}
