// Preloaded, it zeroes the upper halves of the ymm registers, as a faulty hypervisor does.
//   LANE_EATER=handler   in the frame of each SIGALRM that the program handles
//   LANE_EATER=timer     at any instruction of a forked process, behind the program's back
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

enum { YMM_OFF = 576, YMM_SIZE = 256 };

static void (*program_handler)(int);

static void eat(int signal, siginfo_t *info, void *context)
{
	(void)info;
	if (signal == SIGALRM)
		program_handler(signal);
	memset((char *)((ucontext_t *)context)->uc_mcontext.fpregs + YMM_OFF, 0, YMM_SIZE);
}

static const struct sigaction eating = {.sa_sigaction = eat, .sa_flags = SA_SIGINFO | SA_RESTART};

static int mode_is(const char *name)
{
	const char *mode = getenv("LANE_EATER");
	return mode && strcmp(mode, name) == 0;
}

int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
	__typeof__(sigaction) *next = dlsym(RTLD_NEXT, "sigaction");
	if (signal != SIGALRM || !action || !mode_is("handler"))
		return next(signal, action, old);
	program_handler = action->sa_handler;
	return next(signal, &eating, old);
}

static void start_timer(void)
{
	timer_t timer;
	sigaction(SIGUSR2, &eating, NULL);
	timer_create(CLOCK_MONOTONIC,
		     &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR2},
		     &timer);
	timer_settime(timer, 0, &(struct itimerspec){{0, 200000}, {0, 200000}}, NULL);
}

__attribute__((constructor)) static void start(void)
{
	if (mode_is("timer"))
		pthread_atfork(NULL, NULL, start_timer);
}
