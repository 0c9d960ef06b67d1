// Dies in ways that make for interesting cores.
//   doomed nested   faults in a handler on a heap stack, whose own handler aborts; two more threads
//   doomed stale    aborts above the intact frame of a handler that has returned
//   doomed wait     as nested, but prints "ready" and waits, for gcore
//   doomed remap    lives, and takes a signal after each kind of change to its mappings
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define PAGE 4096L
#define FRAME __attribute__((noinline))

enum { STACK_SIZE = 64 << 10 };

static int *volatile wild_pointer = (int *)0x18;
static int waits, started[2];
static volatile int after_call;

FRAME static void *idle(void *unused)
{
	if (write(started[1], "", 1) != 1)
		_exit(3);
	for (;;)
		pause();
	return unused;
}

FRAME static void on_fault(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	// The thread's own xmm7 must differ from the one in the signal frame.
	__asm__ volatile("pxor %%xmm7, %%xmm7" : : : "xmm7");
	if (waits && write(STDOUT_FILENO, "ready\n", 6) == 6)
		for (;;)
			pause();
	abort();
}

FRAME static void on_user_signal(int signal)
{
	(void)signal;
	__asm__ volatile("pcmpeqb %%xmm7, %%xmm7\n\tmovl $1, (%0)"
			 :
			 : "r"(wild_pointer)
			 : "xmm7", "memory");
}

FRAME static void on_harmless_signal(int signal)
{
	after_call = signal;
}

FRAME static void nest(void)
{
	pthread_t thread;
	char byte;
	for (int i = 0; i < 2; i++)
		if (pthread_create(&thread, NULL, idle, NULL) != 0 ||
		    read(started[0], &byte, 1) != 1)
			_exit(3);
	static stack_t stack = {.ss_size = STACK_SIZE};
	stack.ss_sp = calloc(STACK_SIZE, 1);
	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){.sa_handler = on_user_signal, .sa_flags = SA_ONSTACK}, NULL);
	sigaction(
		SIGSEGV,
		&(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
		NULL);
	raise(SIGUSR1);
	after_call = 1;
}

FRAME static void abort_below_untouched_room(void)
{
	volatile unsigned char room[STACK_SIZE];
	room[0] = 0;
	if (!room[0])
		abort();
}

FRAME static void grow_stack(int depth)
{
	volatile unsigned char room[STACK_SIZE / 2];
	room[0] = 0;
	if (depth)
		grow_stack(depth - 1);
	after_call = room[0];
}

static void remap(void)
{
	char *pages =
		mmap(NULL, 16 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(pages + PAGE, PAGE, PROT_READ);
	munmap(pages + 3 * PAGE, PAGE);
	raise(SIGUSR2);
	pages = mremap(pages + 4 * PAGE, 2 * PAGE, 64 * PAGE, MREMAP_MAYMOVE);
	mprotect(pages, PAGE, PROT_NONE);
	sbrk(64 * PAGE);
	raise(SIGUSR2);
	sbrk(-32 * PAGE);
	grow_stack(8);
	raise(SIGUSR2);
}

int main(int argc, char **argv)
{
	if (argc < 2 || pipe(started) != 0)
		return 2;
	signal(SIGUSR2, on_harmless_signal);
	waits = strcmp(argv[1], "wait") == 0;
	if (waits)
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (strcmp(argv[1], "remap") == 0) {
		remap();
	} else if (strcmp(argv[1], "stale") == 0) {
		raise(SIGUSR2);
		abort_below_untouched_room();
	} else {
		nest();
	}
	return 0;
}
