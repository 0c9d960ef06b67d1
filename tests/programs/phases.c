// `phases PHASE_SECONDS [FILTER]` works in two phases under a timer. Its handler crashes on an
// edited pc, in a function that names the phase. FILTER is a seccomp filter that kills it for any
// system call that it does not make by itself: `threads` adds a thread that sleeps, and `large`
// memory.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__
#define PC(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP])
#else
#define PC(context) (((ucontext_t *)(context))->uc_mcontext.pc)
#endif
#define ALLOW(name)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

enum { TICK_MICROSECONDS = 5000 };

static volatile int *phase;
static volatile uintptr_t sink, tick_count;
/** Another thread keeps these within one of each other, at either end of much memory. */
static volatile uintptr_t *first_count, *second_count;

__attribute__((noinline)) static void crash_early(uintptr_t pc)
{
	sink = *(volatile uint8_t *)pc;
}

__attribute__((noinline)) static void crash_late(uintptr_t pc)
{
	sink = *(volatile uint16_t *)pc;
}

static void on_tick(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	tick_count++;
	uintptr_t pc = (uintptr_t)PC(context);
	if (pc >= 4096)
		return;
	if (*first_count - *second_count > 1)
		abort();
	(*phase ? crash_late : crash_early)(pc);
}

static pthread_barrier_t started;

static void *count(void *unused)
{
	for (pthread_barrier_wait(&started);; ++*second_count)
		++*first_count;
	return unused;
}

/** A stop makes the kernel go on with restart_syscall, which the filter does not allow. */
static void *doze(void *unused)
{
	for (pthread_barrier_wait(&started);;)
		nanosleep(&(struct timespec){1000, 0}, NULL);
	return unused;
}

static void start_threads(void)
{
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pthread_t thread;
	pthread_barrier_init(&started, NULL, 3);
	pthread_create(&thread, NULL, count, NULL);
	pthread_create(&thread, NULL, doze, NULL);
	pthread_barrier_wait(&started);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static void install_filter(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		ALLOW(rt_sigreturn),
		ALLOW(setitimer),
		ALLOW(write),
		ALLOW(futex),
		ALLOW(clock_nanosleep),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = {sizeof(rules) / sizeof(*rules), rules};
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0)
		exit(3);
}

#define TWICE(code) code code

static void work(uintptr_t end_tick)
{
	while (tick_count < end_tick) {
		TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(sink = sink * 31 + 7;)))))))
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	const char *filter = argc > 2 ? argv[2] : "";
	size_t size = (size_t)4 << 20;
	char *heap = memset(malloc(size), 1, size);
	phase = calloc(1, sizeof(*phase));
	first_count = (uintptr_t *)heap;
	second_count = (uintptr_t *)(heap + size) - 1;
	if (strcmp(filter, "large") == 0)
		sink = (uintptr_t)mmap(NULL, 1 << 30, PROT_READ,
				       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (strcmp(filter, "threads") == 0)
		start_threads();
	sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO},
		  NULL);
	uintptr_t ticks = (uintptr_t)(strtod(argv[1], NULL) * 1e6 / TICK_MICROSECONDS);
	int fd = open("survived", O_WRONLY | O_CREAT | O_TRUNC, 0666);
	if (*filter)
		install_filter();
	setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}},
		  NULL);
	work(ticks);
	*phase = 1;
	work(2 * ticks);
	_exit(write(fd, "yes\n", 4) != 4);
}
