// The baseline for fuzzing in place: `fork_loop [large]` prints how often a second a handler that
// calls backtrace() can run if each run is a fork.
#include "../programs/large_heap.h"

#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void handler(int signal)
{
	void *frames[64];
	backtrace(frames, 64);
	(void)signal;
}

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	(void)argv;
	// The first call loads libgcc.
	handler(0);
	sigaction(SIGPROF, &(struct sigaction){.sa_handler = handler}, NULL);
	if (argc > 1)
		fill_large_heap();
	double start = now();
	int count = 0;
	for (; now() - start < 1; count++) {
		if (!fork()) {
			raise(SIGPROF);
			_exit(0);
		}
		wait(NULL);
	}
	printf("%.0f\n", count / (now() - start));
	return 0;
}
