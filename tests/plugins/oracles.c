// Plain signal handlers, one for each planted fault, and correct ones beside them.
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define HANDLER(name)                                                                          \
	void name(int signal, siginfo_t *info, void *context);                                 \
	void name(int signal __attribute__((unused)), siginfo_t *info __attribute__((unused)), \
		  void *context __attribute__((unused)))
#define REGS (((ucontext_t *)context)->uc_mcontext.gregs)

static void *volatile kept;
static volatile uint64_t sink;

__attribute__((noinline)) static void use_stack(size_t size)
{
	volatile char *room = __builtin_alloca(size);
	for (size_t i = 0; i < size; i += 64)
		room[i] = 1;
}

HANDLER(empty)
{
}

HANDLER(uses_r12_bytes)
{
	use_stack((size_t)REGS[REG_R12]);
	sink++;
}

HANDLER(writes_above_sp)
{
	*(volatile uint64_t *)(REGS[REG_RSP] + 16) ^= 1;
}

__attribute__((noinline)) static void remember(void)
{
	kept = malloc(24);
	sink++;
}

HANDLER(allocates)
{
	remember();
	sink++;
}

HANDLER(allocates_once)
{
	if (!kept)
		remember();
}

HANDLER(allocates_then_faults)
{
	remember();
	if (context)
		sink = *(volatile uint8_t *)REGS[REG_RIP];
}

HANDLER(locks)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

HANDLER(formats)
{
	static char text[64];
	snprintf(text, sizeof(text), "%d %.1f", signal, 2.5);
	// The watched call must have got its arguments, those in vector registers too.
	if (strcmp(text + strlen(text) - 4, " 2.5") != 0)
		abort();
}

HANDLER(changes_errno)
{
	close(-1);
}

HANDLER(makes_safe_calls)
{
	int saved_errno = errno;
	struct timespec now;
	close(-1);
	clock_gettime(CLOCK_MONOTONIC, &now);
	sink = strlen(sink ? "a" : "bc") + (uint64_t)getpid();
	errno = saved_errno;
}

HANDLER(changes_rbx)
{
	REGS[REG_RBX] ^= 1;
}

HANDLER(changes_and_restores)
{
	*(volatile greg_t *)&REGS[REG_RBX] ^= 1;
	*(volatile greg_t *)&REGS[REG_RBX] ^= 1;
	sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGUSR2);
}

HANDLER(drops_avx)
{
	((uint8_t *)((ucontext_t *)context)->uc_mcontext.fpregs)[512] &= 3;
}

HANDLER(reads_siginfo)
{
	sink = (uint64_t)info->si_code;
}

static int read_header(struct dl_phdr_info *module, size_t size, void *data)
{
	(void)size, (void)data;
	sink += module->dlpi_phnum ? module->dlpi_phdr[0].p_type : 0;
	return 0;
}

HANDLER(reads_every_module)
{
	dl_iterate_phdr(read_header, NULL);
}

// As async-profiler does, it aborts unless it is on the interrupted stack, just below its thread.
HANDLER(checks_its_stack)
{
	static __thread int runs;
	uintptr_t here = (uintptr_t)__builtin_frame_address(0), sp = (uintptr_t)REGS[REG_RSP];
	if (++runs != 1 || sp - here > 16384 ||
	    (REGS[REG_R12] == 1 && (uintptr_t)pthread_self() - sp > 1 << 20))
		abort();
}
