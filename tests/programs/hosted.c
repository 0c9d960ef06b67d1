// Programs whose own handlers are fuzzed in place: `hosted MODE [SIGNALS]`. Each raises SIGPROF a
// few times and prints what it saw. Most handlers misbehave only on a pc that no real signal has.
#include "large_heap.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __x86_64__
#define PC(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP])
#define SAVED(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RBX])
#define SP(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RSP])
#define RELAX() __builtin_ia32_pause()
#else
#define PC(context) (((ucontext_t *)(context))->uc_mcontext.pc)
#define SAVED(context) (((ucontext_t *)(context))->uc_mcontext.regs[19])
#define SP(context) (((ucontext_t *)(context))->uc_mcontext.sp)
#define RELAX()
#endif
#define NOINLINE __attribute__((noinline))

typedef void handler(int signal, siginfo_t *info, void *context);

static volatile sig_atomic_t handled_count, child_signal_count;
static volatile uintptr_t sink;

static void install(int signal, handler *function, int flags)
{
	sigaction(signal,
		  &(struct sigaction){.sa_sigaction = function,
				      .sa_flags = SA_SIGINFO | SA_RESTART | flags},
		  NULL);
}

/** 0 on a real context, and on one whose arguments are spoilt. Otherwise from 1 to 4. */
static unsigned oddity(siginfo_t *info, void *context)
{
	uintptr_t distance = (uintptr_t)info - (uintptr_t)context;
	if (!info || !context || distance != 304)
		return 0;
	// raise() stops in a function that lies beside pthread_kill().
	uintptr_t pc = (uintptr_t)PC(context), off = pc - (uintptr_t)pthread_kill + 4096;
	return off < 8192 ? 0 : 1 + (unsigned)((pc & 0xfff) * 0x9e3779b97f4a7c15 >> 62);
}

NOINLINE static void crash_here(void)
{
	*(volatile uintptr_t *)sink = 1;
}

static void on_backtrace(int signal, siginfo_t *info, void *context)
{
	void *frames[64];
	sink = (uintptr_t)backtrace(frames, 64);
	handled_count++;
	(void)signal, (void)info, (void)context;
}

static struct {
	int file, sockets[2], pipe[2];
	pid_t child;
	char path[4096];
	volatile long *shared;
	long in_child;
} leak;

static void insist(int holds)
{
	if (!holds)
		abort();
}

/** Touches the world in every way that it can, and insists that each one worked. */
static void on_leak(int signal, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	long count = ++*leak.shared;
	insist(write(leak.file, "w", 1) == 1);
	insist(writev(leak.file, &(struct iovec){"v", 1}, 1) == 1);
	insist(write(STDOUT_FILENO, "signal\n", 7) == 7);
	insist(send(leak.sockets[0], "s", 1, 0) == 1);
	int fd = open(leak.path, O_WRONLY | O_APPEND);
	insist(fd >= 0 && write(fd, "o", 1) == 1 && close(fd) == 0);
	insist(kill(leak.child, SIGRTMIN) == 0);
	if (oddity(info, context)) {
		count += 1000;
		struct iovec from = {&count, sizeof(count)}, to = {&leak.in_child, sizeof(count)};
		insist(syscall(SYS_process_vm_writev, leak.child, &from, 1, &to, 1, 0) ==
		       sizeof(count));
		insist(unlink(leak.path) == 0 && ftruncate(leak.file, 0) == 0);
	}
	// No copy answers this one.
	if (oddity(info, context) == 1)
		sink = (uintptr_t)symlink(leak.path, "escaped");
	if (oddity(info, context) == 2)
		crash_here();
	handled_count++;
	errno = saved_errno;
	(void)signal;
}

static void count_child_signal(int signal, siginfo_t *info, void *context)
{
	child_signal_count++;
	(void)signal, (void)info, (void)context;
}

static void be_other_process(const int release_pipe[2])
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	char byte;
	close(release_pipe[1]);
	int count = (int)read(release_pipe[0], &byte, 1);
	while (sigtimedwait(&set, NULL, &(struct timespec){0}) > 0)
		count++;
	printf("other process: %d signals, word %ld\n", count, *(volatile long *)&leak.in_child);
	exit(0);
}

static int release_pipe[2];

static void start_leak(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	insist(pipe(release_pipe) == 0);
	if (!(leak.child = fork()))
		be_other_process(release_pipe);
	leak.file = open("written", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
	int shared = open("shared", O_RDWR | O_CREAT | O_TRUNC, 0600);
	insist(realpath("written", leak.path) && ftruncate(shared, sizeof(long)) == 0);
	leak.shared = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
	insist(socketpair(AF_UNIX, SOCK_STREAM, 0, leak.sockets) == 0);
	insist(pipe2(leak.pipe, O_NONBLOCK) == 0);
	install(SIGCHLD, count_child_signal, 0);
}

static void await_end_of_input(void)
{
	for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
		continue;
}

static void end_leak(void)
{
	char bytes[4096];
	// While a copy has the other end, there is no end of file.
	close(leak.pipe[1]);
	printf("pipe: %zd\n", read(leak.pipe[0], bytes, 1));
	await_end_of_input();
	printf("shared memory: %ld\n", *leak.shared);
	printf("socket: %zd\n", recv(leak.sockets[1], bytes, sizeof(bytes), MSG_DONTWAIT));
	printf("SIGCHLD: %d\n", child_signal_count);
	fflush(stdout);
	close(release_pipe[1]);
	waitpid(leak.child, NULL, 0);
	printf("more children: %s\n", waitpid(-1, NULL, WNOHANG) < 0 ? "no" : "yes");
	int is_reaper = 0;
	prctl(PR_GET_CHILD_SUBREAPER, &is_reaper);
	printf("hidden ones: %s\n",
	       is_reaper || waitpid(-1, NULL, WNOHANG | __WALL) < 0 ? "no" : "yes");
}

static void start_reaper(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	start_leak();
}

static sigjmp_buf escape;
static volatile sig_atomic_t recovers;

static void on_fault(int signal, siginfo_t *info, void *context)
{
	static const uintptr_t harmless = 0x5a;
	if (recovers == 1)
		siglongjmp(escape, 1);
	if (recovers == 2 && (uintptr_t)info->si_addr == (uintptr_t)SAVED(context)) {
		SAVED(context) = (long)&harmless;
		return;
	}
	insist(write(STDERR_FILENO, "report\n", 7) == 7);
	sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	raise(signal);
}

/** The fault's handler repairs the register that holds the address. A vector register must last. */
static void read_with_repair(uintptr_t addr)
{
#ifdef __x86_64__
	uintptr_t value, kept;
	__asm__ volatile("movq %2, %%xmm3\n\tmov (%2), %0\n\tmovq %%xmm3, %1"
			 : "=&r"(value), "=&r"(kept), "+b"(addr)
			 :
			 : "xmm3", "memory");
	insist(value == 0x5a && kept < 1 << 16 && kept);
#endif
	(void)addr;
}

static void on_recover(int signal, siginfo_t *info, void *context)
{
	unsigned odd = oddity(info, context);
	recovers = 1;
	if (odd && !sigsetjmp(escape, 1))
		sink = *(volatile uintptr_t *)(PC(context) & 0xff8);
	recovers = 2;
	if (odd)
		read_with_repair(((uintptr_t)PC(context) & 0xff8) | 8);
	recovers = 0;
	if (odd == 2)
		crash_here();
	handled_count++;
	(void)signal;
}

static void start_recover(void)
{
	stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
	sigaltstack(&stack, NULL);
	install(SIGSEGV, on_fault, SA_ONSTACK);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int spin_lock;

static void on_locks(int signal, siginfo_t *info, void *context)
{
	unsigned odd = oddity(info, context);
	if (odd == 1)
		pthread_mutex_lock(&mutex);
	while (odd == 2 && atomic_load(&spin_lock))
		RELAX();
	while (odd == 3 && atomic_exchange(&spin_lock, 1))
		continue;
	while (odd == 4 && atomic_load(&spin_lock))
		sched_yield();
	handled_count++;
	(void)signal;
}

static void *hold_locks(void *ready)
{
	pthread_mutex_lock(&mutex);
	atomic_store(&spin_lock, 1);
	pthread_barrier_wait(ready);
	for (;;)
		pause();
	return NULL;
}

static void start_locks(void)
{
	static pthread_barrier_t ready;
	pthread_t thread;
	pthread_barrier_init(&ready, NULL, 2);
	pthread_create(&thread, NULL, hold_locks, &ready);
	pthread_barrier_wait(&ready);
}

static volatile uintptr_t deepest_frame;

/** Whatever sp the context has, the handler must not run on top of the program's live frames. */
static void on_below(int signal, siginfo_t *info, void *context)
{
	insist((uintptr_t)__builtin_frame_address(0) < deepest_frame - 1024);
	(void)signal, (void)info, (void)context;
}

static void on_loop(int signal, siginfo_t *info, void *context)
{
	while (oddity(info, context))
		sink++;
	handled_count++;
	(void)signal;
}

NOINLINE static void use_big_buffer(void)
{
	volatile char buffer[100 << 10];
	buffer[0] = 1;
	sink = (uintptr_t)buffer[0];
}

/** It always changes errno. */
static void on_oracles(int signal, siginfo_t *info, void *context)
{
	unsigned odd = oddity(info, context);
	if (odd == 1)
		use_big_buffer();
	if (odd == 2)
		SAVED(context) ^= 1;
	if (odd == 3)
		sink = (uintptr_t)malloc(1 << 20);
	while (oddity(info, context) == 4)
		sink = (uintptr_t)mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	errno = EDOM;
	handled_count++;
	(void)signal;
}

static void on_jump(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	siglongjmp(escape, 1);
}

/** What the program does once the handler has jumped back to it is none of the handler's doing. */
static void start_jump(void)
{
	if (!sigsetjmp(escape, 1))
		raise(SIGPROF);
	puts("jumped");
	exit(0);
}

static ucontext_t handler_context, side_context;

static void work_aside(void)
{
	volatile char buffer[8 << 10];
	buffer[0] = 1;
	sink = (uintptr_t)buffer[0];
}

/** It works on a stack of its own, which lies a little below the thread's. */
static void on_switch(int signal, siginfo_t *info, void *context)
{
	makecontext(&side_context, work_aside, 0);
	swapcontext(&handler_context, &side_context);
	(void)signal, (void)info, (void)context;
}

static void *raise_beside_stack(void *unused)
{
	getcontext(&side_context);
	side_context.uc_stack.ss_size = 1 << 20;
	side_context.uc_stack.ss_sp =
		mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	side_context.uc_link = &handler_context;
	raise(SIGPROF);
	return unused;
}

static void start_switch(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, raise_beside_stack, NULL);
	pthread_join(thread, NULL);
	exit(0);
}

NOINLINE static uintptr_t recurse(void)
{
	volatile char buffer[200];
	buffer[0] = 1;
	return sink == 77 ? 0 : recurse() + (uintptr_t)buffer[0];
}

static void on_runaway(int signal, siginfo_t *info, void *context)
{
	if (oddity(info, context))
		sink = recurse();
	(void)signal;
}

static volatile long *unforked;

/** Aborts if it sees what another run left, or a clock that has gone back. */
static void on_state(int signal, siginfo_t *info, void *context)
{
	static __thread long own_count;
	static time_t last;
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	insist(now.tv_sec >= last && unforked[0] == 42);
	last = now.tv_sec;
	insist(unforked[1000]++ == handled_count && own_count++ == handled_count);
	if (oddity(info, context)) {
		unforked[0] = 0;
		crash_here();
	}
	handled_count++;
	(void)signal;
}

static void start_state(void)
{
	unforked = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)unforked, 1 << 20, MADV_DONTFORK);
	unforked[0] = 42;
	stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
	sigaltstack(&stack, NULL);
	install(SIGPROF, on_state, SA_ONSTACK);
}

static int probe_pipe[2] = {-1, -1};
static pid_t probe_pid;

/** In one of the ways that unwinders use. */
static int is_readable(unsigned way, const uintptr_t *word)
{
	unsigned char byte;
	switch (way % 5) {
	case 0:
		return write(probe_pipe[1], word, 1) == 1;
	case 1:
		return mincore((void *)((uintptr_t)word & -4096UL), 1, &byte) == 0;
	case 2:
		return msync((void *)((uintptr_t)word & -4096UL), 1, MS_ASYNC) == 0;
	case 3:
		return syscall(SYS_rt_sigprocmask, ~0, word, NULL, 8) < 0 && errno != EFAULT;
	default:
		return syscall(SYS_process_vm_readv, probe_pid, &(struct iovec){&byte, 1}, 1,
			       &(struct iovec){(void *)word, 1}, 1, 0) == 1;
	}
}

/** Asks about 30 places on the interrupted stack, or about none if there is no pipe. */
static void on_probes(int signal, siginfo_t *info, void *context)
{
	int saved_errno = errno;
	const uintptr_t *stack = context ? (const uintptr_t *)SP(context) : NULL;
	for (unsigned i = 0; i < 30 && (probe_pipe[1] < 0 || is_readable(i, stack + 8L * i)); i++)
		sink++;
	handled_count++;
	errno = saved_errno;
	(void)signal, (void)info;
}

static void start_probes(void)
{
	probe_pid = getpid();
	insist(pipe2(probe_pipe, O_NONBLOCK) == 0);
}

/** On x86-64, a non-canonical address in the frame pointer gives SIGBUS. */
static void on_bus(int signal, siginfo_t *info, void *context)
{
#ifdef __x86_64__
	if (oddity(info, context))
		__asm__ volatile("xchg %0, %%rbp\n\tcmpb $0, (%%rbp)\n\txchg %0, %%rbp"
				 :
				 : "b"(1UL << 63)
				 : "cc");
#endif
	(void)signal, (void)info, (void)context;
}

static void on_fatal(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	_exit(0);
}

static void start_fatal(void)
{
	install(SIGTERM, on_fatal, 0);
	raise(SIGTERM);
}

static void *raise_once(void *unused)
{
	raise(SIGPROF);
	return unused;
}

/** The signals come to a thread of a forked child, which has inherited its handlers. */
static void start_family(void)
{
	start_recover();
	pthread_t thread;
	if (!fork() && pthread_create(&thread, NULL, raise_once, NULL) == 0)
		pthread_join(thread, NULL);
	wait(NULL);
	exit(0);
}

/** Waits under a real timer until its input has ended. */
static void start_timed(void)
{
	install(SIGALRM, on_backtrace, 0);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
	close(open("started", O_WRONLY | O_CREAT, 0600));
	await_end_of_input();
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	puts("the input has ended");
	exit(0);
}

NOINLINE static unsigned descend(unsigned depth)
{
	deepest_frame = (uintptr_t)__builtin_frame_address(0);
	volatile char padding[512];
	padding[0] = 0;
	unsigned sum = depth ? descend(depth - 1) : (unsigned)raise(SIGPROF);
	sink = (uintptr_t)padding[0];
	return sum * 31 + depth;
}

static const struct {
	const char *name;
	handler *function;
	void (*start)(void), (*end)(void);
} modes[] = {
	{"backtrace", on_backtrace, NULL, NULL},
	{"leak", on_leak, start_leak, end_leak},
	{"reaper", on_leak, start_reaper, end_leak},
	{"recover", on_recover, start_recover, NULL},
	{"locks", on_locks, start_locks, NULL},
	{"loop", on_loop, start_locks, NULL},
	{"oracles", on_oracles, NULL, NULL},
	{"jump", on_jump, start_jump, NULL},
	{"switch", on_switch, start_switch, NULL},
	{"below", on_below, NULL, NULL},
	{"runaway", on_runaway, NULL, NULL},
	{"state", on_state, start_state, NULL},
	{"probes", on_probes, start_probes, NULL},
	{"no-probes", on_probes, NULL, NULL},
	{"bus", on_bus, NULL, NULL},
	{"fatal", on_fatal, start_fatal, NULL},
	{"family", on_recover, start_family, NULL},
	{"timed", on_backtrace, start_timed, NULL},
	{"large", on_backtrace, fill_large_heap, NULL},
};

int main(int argc, char **argv)
{
	void *frame;
	// The first call loads libgcc.
	backtrace(&frame, 1);
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		install(SIGPROF, modes[i].function, 0);
		if (modes[i].start)
			modes[i].start();
		unsigned sum = 0, count = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 2;
		for (unsigned round = 0; round < count; round++)
			sum += descend(3 + round % 8);
		printf("%d signals, sum %u\n", handled_count, sum);
		if (modes[i].end)
			modes[i].end();
		return 0;
	}
	return 2;
}
