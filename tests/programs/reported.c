// Faults at address 0x28, while a second thread waits.
//   reported                     dies of it, or stops in a debugger
//   reported HANDLER DATABASE    has Crashpad's handler program write a minidump first
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static int *volatile wild_pointer = (int *)0x28;
static volatile int after_call;
static int started[2];
static char *handler, database_option[4096], exception_option[64];

// What Crashpad calls ExceptionInformation.
static struct {
	uint64_t siginfo_addr, context_addr, tid;
} exception;

FRAME static void *idle(void *unused)
{
	if (write(started[1], "", 1) != 1)
		_exit(3);
	for (;;)
		pause();
	return unused;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	exception.siginfo_addr = (uintptr_t)info;
	exception.context_addr = (uintptr_t)context;
	exception.tid = (uint64_t)gettid();
	prctl(PR_SET_PTRACER, getpid());
	if (!fork()) {
		execl(handler, handler, database_option, exception_option, NULL);
		_exit(127);
	}
	wait(NULL);
	_exit(signal);
}

FRAME static void store(void)
{
	*wild_pointer = 1;
}

FRAME static void work(void)
{
	store();
	after_call = 1;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte;
	if (pipe(started) != 0 || pthread_create(&thread, NULL, idle, NULL) != 0 ||
	    read(started[0], &byte, 1) != 1)
		return 3;
	if (argc == 3) {
		handler = argv[1];
		snprintf(database_option, sizeof(database_option), "--database=%s", argv[2]);
		snprintf(exception_option, sizeof(exception_option),
			 "--trace-parent-with-exception=%p", (void *)&exception);
		sigaction(SIGSEGV,
			  &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
			  NULL);
	}
	work();
	return after_call;
}
