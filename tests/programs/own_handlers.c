// Handlers for fuzzing in place. Those that are correct are built as a plug-in too.
//
// own_handlers table nodefer|blocked|resethand|unblocks   frees what an outer run of it still uses
// own_handlers vectors nodefer                            correct, with state in vector registers
// own_handlers runtime blocked                            correct, with thread-local and global
// data own_handlers walker blocked|nodefer                     correct, and probes each address it
// reads own_handlers wild blocked                               calls through a stale pointer
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE = 4096 };

static char *table;
static bool unblocks;

static void on_table(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	int saved_errno = errno;
	char *old = table;
	volatile char *mine = table =
		mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(old, PAGE);
	if (unblocks)
		sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
	*mine = 1;
	errno = saved_errno;
}

static void on_vectors(int signal, siginfo_t *info, void *context)
{
	(void)info, (void)context;
	volatile double step = 0.5;
	volatile size_t size = 200;
	char from[256], to[256];
	double sum = 0;
	for (int i = 0; i < 8; i++)
		sum += step;
	// Each run has other bytes, which libc moves through its widest registers.
	memset(from, (int)((uintptr_t)from >> 6) + signal, size);
	memcpy(to, from, size);
	if (sum != 4 || memcmp(to, from, size) != 0 || memcmp(to, to + 1, size - 1) != 0)
		abort();
}

static int count;
static __thread int *volatile thread_counter;
/** A coroutine's stack, with the runtime's data after it. */
static struct {
	_Alignas(16) char stack[64 << 10];
	int *volatile counter;
} coroutine = {.counter = &count};

static void on_runtime(int signal, siginfo_t *info, void *context)
{
	(void)info, (void)context;
	if (signal != SIGPROF)
		abort();
	++*thread_counter;
	++*coroutine.counter;
}

static void sample(void)
{
	raise(SIGPROF);
}

static void *run_runtime(void *unused)
{
	static ucontext_t outer, inner;
	thread_counter = &count;
	sample();
	usleep(300000);
	getcontext(&inner);
	inner.uc_stack = (stack_t){coroutine.stack, 0, sizeof(coroutine.stack)};
	inner.uc_link = &outer;
	makecontext(&inner, sample, 0);
	swapcontext(&outer, &inner);
	return unused;
}

/** Each way is enough by itself. mincore() and msync() are not, so they only come first. */
static bool can_read(uintptr_t addr, unsigned way)
{
	void *page = (void *)(addr & -PAGE);
	char byte;
	if (!page || (way & 1 ? mincore(page, 1, (void *)&byte) : msync(page, 1, MS_ASYNC)) != 0)
		return false;
	if (way % 3 == 0)
		return syscall(SYS_rt_sigprocmask, ~0, addr, NULL, 8) != 0 && errno != EFAULT;
	if (way % 3 == 1)
		return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
					&(struct iovec){(void *)addr, 1}, 1, 0) == 1;
	int fds[2];
	if (pipe(fds) != 0)
		return false;
	bool is_written = write(fds[1], (void *)addr, 1) == 1;
	close(fds[0]);
	close(fds[1]);
	return is_written;
}

void on_walker(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	if (!context)
		return;
	int saved_errno = errno;
#ifdef __x86_64__
	uintptr_t fp = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RBP];
#else
	uintptr_t fp = ((ucontext_t *)context)->uc_mcontext.regs[29];
#endif
	for (unsigned depth = 0; depth < 2 && fp % 8 == 0; depth++) {
		unsigned way = (unsigned)(fp / 8);
		if (!can_read(fp, way) || (fp % PAGE == PAGE - 8 && !can_read(fp + 8, way)))
			break;
		(void)((volatile uintptr_t *)fp)[1];
		fp = ((volatile uintptr_t *)fp)[0];
	}
	errno = saved_errno;
}

static void *run_walker(void *unused)
{
	// This gives the function a frame pointer, which libc keeps while it sends the signal.
	void *volatile frame = __builtin_frame_address(0);
	syscall(SYS_tgkill, getpid(), gettid(), SIGPROF);
	return frame ? unused : NULL;
}

static void (*volatile callback)(void) = (void (*)(void))0x4d0;

__attribute__((noinline)) void fire(void)
{
	// With frame pointers here and in the caller, an unwinder that falls back on them skips
	// one.
	void *volatile frame = __builtin_frame_address(0);
	callback();
	count += !!frame;
}

__attribute__((noinline)) void dispatch(void)
{
	void *volatile frame = __builtin_frame_address(0);
	fire();
	count += !!frame;
}

static void on_wild(int signal)
{
	_exit(signal != SIGSEGV);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	if (strcmp(argv[1], "wild") == 0) {
		signal(SIGSEGV, on_wild);
		dispatch();
	}
	unblocks = strcmp(argv[2], "unblocks") == 0;
	struct sigaction action = {.sa_flags = SA_SIGINFO};
	if (strcmp(argv[2], "nodefer") == 0)
		action.sa_flags |= SA_NODEFER;
	if (strcmp(argv[2], "resethand") == 0)
		action.sa_flags |= SA_NODEFER | SA_RESETHAND;
	action.sa_sigaction = strcmp(argv[1], "table") == 0	? on_table
			      : strcmp(argv[1], "vectors") == 0 ? on_vectors
			      : strcmp(argv[1], "runtime") == 0 ? on_runtime
								: on_walker;
	sigaction(SIGPROF, &action, NULL);
	table = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t thread;
	if (action.sa_sigaction == on_runtime || action.sa_sigaction == on_walker)
		return pthread_create(&thread, NULL,
				      action.sa_sigaction == on_walker ? run_walker : run_runtime,
				      NULL) ||
		       pthread_join(thread, NULL);
	sample();
	return 0;
}
