/* Each mode has a function of its name for `record --step`, and prints what that computed. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define VISIBLE __attribute__((noipa))
#else
#define VISIBLE __attribute__((noinline))
#endif

static volatile int total;
static sigjmp_buf landing;
static ucontext_t outside, inside;

VISIBLE void leaf(void)
{
	total++;
}

VISIBLE void tail(void)
{
	leaf();
}

VISIBLE void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	total++;
}

VISIBLE void calls(void)
{
	struct timespec now;
	tail();
	recurse(3);
	clock_gettime(CLOCK_MONOTONIC, &now);
	total++;
}

VISIBLE void handler(int signal)
{
	leaf();
	if (signal == SIGUSR1)
		kill(getpid(), SIGUSR2);
	total++;
}

VISIBLE void skipper(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

VISIBLE void signals(void)
{
	kill(getpid(), SIGUSR1);
	__asm__ volatile("ud2");
	tail();
	total++;
}

VISIBLE void jumper(int signal)
{
	siglongjmp(landing, signal);
}

VISIBLE void jumps(void)
{
	if (!sigsetjmp(landing, 1))
		jumper(1);
	if (!sigsetjmp(landing, 1))
		kill(getpid(), SIGHUP);
	tail();
	total++;
}

VISIBLE void coroutine(void)
{
	recurse(0);
	swapcontext(&inside, &outside);
	recurse(0);
}

VISIBLE void coroutines(void)
{
	char stack[1 << 15];
	getcontext(&inside);
	inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	inside.uc_link = &outside;
	makecontext(&inside, coroutine, 0);
	swapcontext(&outside, &inside);
	swapcontext(&outside, &inside);
	tail();
	total++;
}

/** Whatever a debugger's single steps would show or spoil. */
VISIBLE void notices(void)
{
	sigset_t all, before, during;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	sigprocmask(SIG_SETMASK, &before, &during);
	raise(SIGTRAP);
	__asm__ volatile("int3");
	total += 100 * sigismember(&during, SIGTRAP) +
		 (int)(__builtin_ia32_readeflags_u64() & 0x100);
	// An ignored signal wakes only a thread that is traced.
	struct epoll_event event;
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
	total += 1000 * epoll_wait(epoll_create1(0), &event, 1, 150);
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
	total += 1000 * usleep(150000);
}

VISIBLE void forks(void)
{
	int status;
	if (!fork()) {
		leaf();
		execl("/proc/self/exe", "stepped", "calls", NULL);
	}
	wait(&status);
	total += status;
}

static void *call_loaded(void *barrier)
{
	pthread_barrier_wait(barrier);
	double (*cube_root)(double) = dlsym(RTLD_DEFAULT, "cbrt");
	return (void *)(long)cube_root(1001);
}

/** The threads are older than the library. */
VISIBLE void loads(void)
{
	pthread_t threads[2];
	pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, 3);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, call_loaded, &barrier);
	dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 2; i++) {
		void *result;
		pthread_join(threads[i], &result);
		total += (int)(long)result;
	}
}

static void *spin(void *unused)
{
	while (access("stop", F_OK) != 0)
		calls();
	return unused;
}

VISIBLE void spins(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, spin, NULL);
	fclose(fopen("ready", "w"));
	spin(NULL);
	pthread_join(thread, NULL);
	total = 0;
	loads();
}

VISIBLE void counts(void)
{
	for (int i = 0; i < 15000; i++)
		leaf();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {{"calls", calls},		 {"signals", signals}, {"jumps", jumps},
		     {"coroutines", coroutines}, {"notices", notices}, {"forks", forks},
		     {"loads", loads},		 {"spins", spins},     {"counts", counts}};
	static char alternate[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof(alternate)}, NULL);
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
		  NULL);
	sigaction(SIGILL, &(struct sigaction){.sa_sigaction = skipper, .sa_flags = SA_SIGINFO},
		  NULL);
	signal(SIGUSR1, handler);
	signal(SIGTRAP, handler);
	signal(SIGHUP, jumper);
	signal(SIGALRM, SIG_IGN);
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	printf("%d\n", total);
	return 0;
}
