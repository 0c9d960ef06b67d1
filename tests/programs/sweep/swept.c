// swept MODE: runs the functions of tables.S, and does what a sweep must leave undisturbed.
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

long no_tables(long), in_thread(long), in_child(long), after_exec(long), rare_branch(long),
	rare_case(long), lost_register(long), data_among_code(long), realigned(long),
	own_convention(long), odd_instructions(long);

static volatile long sink;
static volatile sig_atomic_t signal_count;
static char **arguments;

static void work_hard(long round_count)
{
	for (long i = 0; i < round_count; i++)
		sink += rare_branch(i) + rare_case(0);
}

static void *run_in_thread(void *unused)
{
	sink += in_thread(1);
	return unused;
}

/** Its CFA rests on the frame pointer. */
__attribute__((noinline)) static void call_with_frame(size_t size)
{
	volatile char *buffer = __builtin_alloca(size);
	buffer[0] = (char)lost_register(1);
}

static void run_faults(void)
{
	pthread_t thread;
	work_hard(arguments[2] && arguments[3] ? atol(arguments[3]) : 1000000);
	sink += rare_branch(-1) + rare_case(1) + no_tables(1);
	call_with_frame((size_t)(sink & 15) + 1);
	pthread_create(&thread, NULL, run_in_thread, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0)
		_exit(in_child(1) != 2);
	wait(NULL);
	void *library = dlopen(arguments[2], RTLD_NOW);
	printf("%ld\n", ((long (*)(long))dlsym(library, "in_library"))(1));
	fflush(stdout);
	execl(arguments[0], arguments[0], "exec", NULL);
}

static void run_after_exec(void)
{
	exit((int)after_exec(6));
}

static void run_right(void)
{
	static jmp_buf target;
	for (long i = 0; i < 3; i++)
		printf("%lx %ld %ld %ld\n", data_among_code(i), realigned(i), own_convention(i),
		       odd_instructions(i));
	if (!setjmp(target))
		longjmp(target, 1);
}

static void count_signal(int signal)
{
	(void)signal;
	signal_count++;
}

static void print_mask(void)
{
	sigset_t mask;
	sigprocmask(SIG_BLOCK, NULL, &mask);
	printf("trap blocked: %d\n", sigismember(&mask, SIGTRAP));
}

static void run_traps(void)
{
	sigset_t trap, all;
	sigemptyset(&trap);
	sigaddset(&trap, SIGTRAP);
	sigfillset(&all);
	signal(SIGTRAP, count_signal);
	__asm__ volatile("int3");
	sigprocmask(SIG_BLOCK, &trap, NULL);
	sink += realigned(1);
	print_mask();
	sigprocmask(SIG_SETMASK, &all, NULL);
	// So many system calls that the sweep stops watching them.
	for (int i = 0; i < 1000; i++)
		getppid();
	sink += own_convention(1);
	print_mask();
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	print_mask();
	raise(SIGTRAP);
	signal(SIGTRAP, SIG_IGN);
	sink += data_among_code(1);
	raise(SIGTRAP);
	printf("%d traps\n", signal_count);
}

static void *race(void *result)
{
	char text[64];
	for (int i = 0; i < 200; i++) {
		snprintf(text, sizeof(text), "%d %s %x", i, "abc", (unsigned)realigned(i));
		char *copy = strdup(text);
		*(long *)result += strtol(copy, NULL, 10) + own_convention(i) + odd_instructions(i);
		free(copy);
	}
	return NULL;
}

static void run_threads(void)
{
	enum { THREAD_COUNT = 8 };
	pthread_t threads[THREAD_COUNT];
	long results[THREAD_COUNT] = {0};
	signal(SIGALRM, count_signal);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_create(&threads[i], NULL, race, &results[i]);
	for (int i = 0; i < THREAD_COUNT; i++) {
		pthread_join(threads[i], NULL);
		printf("%ld\n", results[i]);
	}
}

/** Aborts if it sees a breakpoint at the start of a function that never runs. */
static void take_sample(int signal, siginfo_t *info, void *context)
{
	void *frames[64];
	(void)signal, (void)info, (void)context;
	if (*(volatile unsigned char *)after_exec == 0xcc)
		abort();
	signal_count += backtrace(frames, 64);
}

static void install(int signal, void (*handler)(int, siginfo_t *, void *))
{
	sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO},
		  NULL);
}

static void run_profiled(void)
{
	void *frame;
	sigset_t profiling;
	sigemptyset(&profiling);
	sigaddset(&profiling, SIGPROF);
	backtrace(&frame, 1);
	// It runs once before there is a handler, and once after.
	sink += rare_branch(-1);
	install(SIGPROF, take_sample);
	signal(SIGUSR1, count_signal);
	sink += rare_branch(-1);
	sigprocmask(SIG_BLOCK, &profiling, NULL);
	sink += in_child(1);
	sigprocmask(SIG_UNBLOCK, &profiling, NULL);
	run_right();
	printf("%d samples\n", signal_count);
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/** Serves until the file `stop` is there. Once `fault` is, it runs a faulty function. */
static void run_server(void)
{
	pthread_t thread;
	signal(SIGTRAP, count_signal);
	pthread_create(&thread, NULL, idle, NULL);
	fclose(fopen("ready", "w"));
	while (access("stop", F_OK) != 0) {
		work_hard(1000);
		if (access("fault", F_OK) == 0 && in_thread(1))
			fclose(fopen("faulted", "w"));
		if (nanosleep(&(struct timespec){0, 1000000}, NULL) != 0)
			exit(9);
	}
	run_right();
	raise(SIGTRAP);
	printf("%d traps\n", signal_count);
}

static void run_libc(void)
{
	char text[400];
	volatile double huge = 1e300;
	printf("%d\n", snprintf(text, sizeof(text), "%f", huge));
}

__attribute__((aligned(4096), noinline)) static long call_back(long (*function)(long))
{
	return function(1) + 1;
}

/** Runs a page of its own file from another address, as V8 does with its builtins. */
static void run_remapped(void)
{
	Dl_info info;
	dladdr(call_back, &info);
	char *room = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long (*copy)(long (*)(long)) =
		mmap(room + (1 << 19), 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
		     open("/proc/self/exe", O_RDONLY), (char *)call_back - (char *)info.dli_fbase);
	printf("%ld\n", copy(realigned));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{"faults", run_faults}, {"exec", run_after_exec},   {"right", run_right},
		{"traps", run_traps},	{"threads", run_threads},   {"server", run_server},
		{"libc", run_libc},	{"profiled", run_profiled}, {"remapped", run_remapped}};
	arguments = argv;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			return modes[i].run(), 0;
	return 2;
}
