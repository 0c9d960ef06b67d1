// Threads whose stacks have guard regions between them, as glibc 2.42 makes them, and so share one
// mapping. Exits with 77 if the kernel has no such regions. It is built as a plug-in too.
//
// guarded_stacks near       takes a signal with 9,000 bytes of stack left
// guarded_stacks overflow   runs into its guard
// guarded_stacks late       takes a signal, adds the guards, and takes another
// guarded_stacks classic    takes a signal between two PROT_NONE guards
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, STACK_SIZE = 128 << 10, SLOT_SIZE = PAGE + STACK_SIZE, GUARD_INSTALL = 102 };

static const char *mode;
static char *slots;

void use_12000_bytes(int signal)
{
	volatile char buffer[12000];
	for (int i = sizeof(buffer) - 1; i >= 0; i -= 64)
		buffer[i] = (char)signal;
}

static uintptr_t fp_of(const ucontext_t *context)
{
#ifdef __x86_64__
	return context ? (uintptr_t)context->uc_mcontext.gregs[REG_RBP] : 0;
#else
	return context ? context->uc_mcontext.regs[29] : 0;
#endif
}

/** Takes "mapped" for "readable". */
void trust_mincore(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	int saved_errno = errno;
	uintptr_t fp = fp_of(context) & -16;
	unsigned char resident;
	if (fp && mincore((void *)(fp & -PAGE), PAGE, &resident) == 0)
		(void)*(volatile uintptr_t *)fp;
	errno = saved_errno;
}

/** Crashes if fp is mapped and the page after it is too, without a read of either. */
void crash_if_mapped(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	int saved_errno = errno;
	unsigned char resident[2];
	if (mincore((void *)(fp_of(context) & -PAGE), (size_t)2 * PAGE, resident) == 0 &&
	    *resident & 1)
		abort();
	errno = saved_errno;
}

static bool can_read(uintptr_t addr)
{
	int saved_errno = errno;
	bool faults = access((const char *)addr, F_OK) != 0 && errno == EFAULT;
	errno = saved_errno;
	return !faults;
}

/** Tests only the return address of a frame record, and believes the rest if that is code. */
void trust_return_address(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	uintptr_t fp = fp_of(context);
	if (!fp || fp % 8 || !can_read(fp + 8))
		return;
	uintptr_t pc = ((volatile uintptr_t *)fp)[1];
	if (pc >> 32 && can_read(pc))
		(void)*(volatile uintptr_t *)fp;
}

/** Aborts if /proc/self/maps lists the interrupted stack with the guard below it, as it should. */
void crash_if_listed_whole(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	char line[512];
	uintptr_t sp = (uintptr_t)line;
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof(line), maps)) {
		char *end;
		uintptr_t start = strtoull(line, &end, 16), stop = strtoull(end + 1, NULL, 16);
		if (start <= sp && sp < stop && stop - start >= (size_t)3 * STACK_SIZE)
			abort();
	}
	fclose(maps);
}

static void add_guards(void)
{
	for (size_t i = 0; i < 3; i++)
		if (strcmp(mode, "classic") == 0)
			mprotect(slots + i * SLOT_SIZE, PAGE, PROT_NONE);
		else if (madvise(slots + i * SLOT_SIZE, PAGE, GUARD_INSTALL) != 0)
			exit(77);
}

static void on_signal(int signal)
{
	if (signal == SIGSEGV)
		_exit(0);
}

__attribute__((noinline)) static int descend(ptrdiff_t least_size)
{
	volatile char buffer[256];
	buffer[0] = 1;
	if ((char *)buffer - (slots + SLOT_SIZE + PAGE) < least_size)
		return raise(SIGUSR1);
	return descend(least_size) + buffer[0];
}

static void *run(void *unused)
{
	static char signal_stack[64 << 10];
	if (strcmp(mode, "late") == 0) {
		raise(SIGUSR2);
		add_guards();
	}
	if (strcmp(mode, "overflow") == 0) {
		sigaltstack(&(stack_t){signal_stack, 0, sizeof(signal_stack)}, NULL);
		descend(-SLOT_SIZE);
	}
	descend(strcmp(mode, "near") == 0 ? 9000 : STACK_SIZE);
	return unused;
}

int main(int argc, char **argv)
{
	mode = argv[argc - 1];
	const int signals[] = {SIGUSR1, SIGUSR2, SIGSEGV};
	for (size_t i = 0; i < 3; i++)
		sigaction(signals[i],
			  &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
			  NULL);
	slots = mmap(NULL, (size_t)3 * SLOT_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (strcmp(mode, "late") != 0)
		add_guards();
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, slots + SLOT_SIZE + PAGE, STACK_SIZE);
	pthread_t thread;
	return pthread_create(&thread, &attributes, run, NULL) || pthread_join(thread, NULL);
}
