// Takes signals in many situations. Its handler prints "TID SIGNAL PC..." from backtrace().
//   witness once       one signal, some frames deep
//   witness handled    threads, forks, exec, alternate stacks, timers and restarted calls
//   witness all        the same, and also ignored and fatal signals, which print nothing
//   witness die, jump  dies of a wild write, or a wild call
//   witness burst N    N signals at varying depths
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEPTH_MAX = 128, HANDLER_DEPTH = 2, STACK_SIZE = 128 << 10, TIMER_COUNT = 5 };

static volatile sig_atomic_t timer_count, fault_in_handler;
static int wake_pipe[2];
static sigjmp_buf after_fault;
static int *volatile wild_pointer = (int *)0x18;

static void handler(int signal)
{
	void *frames[DEPTH_MAX];
	char line[DEPTH_MAX * 20];
	int depth = backtrace(frames, DEPTH_MAX);
	int length = sprintf(line, "%d %d", gettid(), signal);
	for (int i = HANDLER_DEPTH; i < depth; i++)
		length += sprintf(line + length, " %p", frames[i]);
	line[length++] = '\n';
	if (write(STDOUT_FILENO, line, (size_t)length) != length ||
	    (signal == SIGALRM && write(wake_pipe[1], "", 1) != 1))
		_exit(3);
	timer_count += signal == SIGPROF;
	// On an emulated machine a handler may outlast the period, and leave no time for the rest.
	if (signal == SIGPROF && timer_count == TIMER_COUNT)
		setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
	if (signal == SIGSEGV)
		siglongjmp(after_fault, 1);
	if (fault_in_handler)
		*wild_pointer = 1;
}

__attribute__((noinline)) static void descend(int depth, int signal)
{
	// A frame of varying size has a frame pointer.
	volatile char *room = __builtin_alloca((size_t)depth * 16 + 1);
	room[0] = 0;
	if (depth)
		descend(depth - 1, signal);
	else
		raise(signal);
	room[0] = 1;
}

static void *thread_main(void *depth)
{
	descend((int)(long)depth, SIGUSR1);
	descend(1, SIGRTMIN + 2);
	descend(1, SIGTRAP);
	return NULL;
}

static void fault_on_signal_stack(void *stack)
{
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE}, NULL);
	fault_in_handler = 1;
	if (!sigsetjmp(after_fault, 1))
		descend(3, SIGUSR1);
	fault_in_handler = 0;
}

__attribute__((noinline)) static void fault_on_local_signal_stack(void)
{
	// rr cannot grow the stack for a signal frame, so the pages are touched first.
	char stack[STACK_SIZE];
	for (size_t i = sizeof(stack); i--;)
		((volatile char *)stack)[i] = 0;
	fault_on_signal_stack(stack);
	sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void take_timers(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
	// Not getppid(): rr 5.6 hooks that with a trampoline whose unwind tables are wrong.
	for (unsigned seed = 1; timer_count < TIMER_COUNT; seed += (unsigned)syscall(SYS_getppid)) {
		struct timespec now;
		char text[32];
		for (int i = 0; i < 8; i++)
			seed += (unsigned)snprintf(text, sizeof(text), "%u",
						   (unsigned)rand_r(&seed));
		clock_gettime(CLOCK_MONOTONIC, &now);
	}
	setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
	// The kernel restarts this read, so the handler sees a pc that has been moved back.
	char byte;
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
	if (read(wake_pipe[0], &byte, 1) != 1)
		exit(3);
}

static void run_child(char *program, char *mode)
{
	if (fork() == 0) {
		descend(2, SIGUSR1);
		if (mode)
			execl(program, program, mode, NULL);
		_exit(0);
	}
	wait(NULL);
}

static void die(void)
{
	// Known vector contents, at a signal that leaves no frame to read them from.
	signal(SIGSEGV, SIG_DFL);
#ifdef __aarch64__
	__asm__ volatile("movi v7.16b, #0xff\n\tstr wzr, [%0]"
			 :
			 : "r"(wild_pointer)
			 : "v7", "memory");
#else
	__asm__ volatile("pcmpeqb %%xmm7, %%xmm7\n\tmovl $1, (%0)"
			 :
			 : "r"(wild_pointer)
			 : "xmm7", "memory");
#endif
}

static void run_everything(char *program, int with_unhandled)
{
	pthread_t threads[2];
	for (long i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, thread_main, (void *)(2 + i));
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	run_child(program, NULL);
	run_child(program, "once");
	take_timers();
	fault_on_signal_stack(
		mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	if (with_unhandled) {
		descend(1, SIGUSR2);
		run_child(program, "die");
	}
	fault_on_local_signal_stack();
}

int main(int argc, char **argv)
{
	void *frame;
	backtrace(&frame, 1);
	const int handled[] = {SIGUSR1, SIGPROF, SIGALRM, SIGSEGV, SIGTRAP, SIGCHLD, SIGRTMIN + 2};
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
	for (size_t i = 0; i < sizeof(handled) / sizeof(handled[0]); i++)
		sigaction(handled[i], &action, NULL);
	signal(SIGUSR2, SIG_IGN);
	if (argc < 2 || pipe(wake_pipe) != 0)
		return 2;
	if (strcmp(argv[1], "once") == 0)
		descend(4, SIGUSR1);
	else if (strcmp(argv[1], "die") == 0)
		die();
	else if (strcmp(argv[1], "jump") == 0 && signal(SIGSEGV, SIG_DFL) != SIG_ERR)
		((void (*)(void))wild_pointer)();
	else if (strcmp(argv[1], "burst") == 0 && argc > 2)
		for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
			descend((int)(i % 23), SIGUSR1);
	else
		run_everything(argv[0], strcmp(argv[1], "all") == 0);
	return 0;
}
