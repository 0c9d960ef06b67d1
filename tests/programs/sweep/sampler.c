// Preloaded, it gives any program a profiler's SIGPROF handler.
#include <execinfo.h>
#include <signal.h>
#include <stddef.h>

static void take_sample(int signal)
{
	void *frames[128];
	(void)signal;
	backtrace(frames, 128);
}

__attribute__((constructor)) static void install(void)
{
	take_sample(0);
	sigaction(SIGPROF, &(struct sigaction){.sa_handler = take_sample}, NULL);
}
