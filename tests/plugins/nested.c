// A fault behind three nested comparisons, in a handler that the tests build stripped: as a
// plug-in, or with -DPROGRAM as a program that takes the signal itself. The other macros add one
// oddity each.
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#define SEPARATE __attribute__((noinline))

static volatile uint64_t sink, *volatile nowhere;

SEPARATE static void read_record(const volatile greg_t *regs)
{
	if ((uint32_t)regs[REG_R14] == 0x2154494a)
		if ((uint64_t)regs[REG_RBX] == 0x5eedc0de1badf00d)
			if ((uint16_t)(regs[REG_R12] >> 16) == 0xcafe)
				sink = *nowhere;
}

static void (*volatile reader)(const volatile greg_t *regs) = read_record;

/** A jump table, of whose cases only an edit reaches more than one. */
SEPARATE static void dispatch(uint64_t kind)
{
	switch (kind % 8) {
	case 0:
		sink += 3;
		break;
	case 1:
		sink *= 5;
		break;
	case 2:
		sink ^= 7;
		break;
	case 3:
		sink >>= 1;
		break;
	case 4:
		sink <<= 9;
		break;
	case 5:
		sink = ~sink;
		break;
	case 6:
		sink /= 11;
		break;
	}
}

SEPARATE void never_called(void);
SEPARATE void never_called(void)
{
	sink = 1;
}

SEPARATE static void *work_elsewhere(void *unused)
{
	sink++;
	return unused;
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *unused)
{
	(void)context, (void)unused;
	return ++sink ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void handler(int signal, siginfo_t *info, void *context);

/** Whether the code from the first function to past the handler's end is as it was loaded. */
SEPARATE static int is_intact(void)
{
	static uint64_t loaded_sum;
	extern const uint8_t etext[];
	uint64_t sum = 0;
	for (const volatile uint8_t *at = (const uint8_t *)read_record; at < etext; at++)
		sum = sum * 31 + *at;
	loaded_sum = loaded_sum ? loaded_sum : sum;
	return sum == loaded_sum;
}

void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)work_elsewhere, (void)count_frame;
#ifdef CHECKS_CODE
	if (!is_intact())
		CHECKS_CODE;
#elif defined(BLOCKS_SIGNALS) && defined(__x86_64__)
	long number = SYS_rt_sigprocmask;
	register long size __asm__("r10") = 8;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(SIG_BLOCK), "S"(&(uint64_t){1 << (SIGTRAP - 1)}), "d"(0), "r"(size)
			 : "rcx", "r11", "memory");
#elif defined(UNWINDS)
	_Unwind_Backtrace(count_frame, NULL);
#elif defined(EXITS)
	static unsigned call_count;
	if (++call_count == 150)
		_exit(3);
#elif defined(USES_THREAD)
	pthread_t thread;
	if (pthread_create(&thread, NULL, work_elsewhere, NULL) == 0)
		pthread_join(thread, NULL);
#elif defined(FORKS)
	int status = 0;
	pid_t pid = fork();
	if (pid == 0)
		_exit(work_elsewhere(NULL) != NULL);
	if (pid > 0 && waitpid(pid, &status, 0) == pid && status)
		abort();
#endif
	if (!context)
		return;
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	dispatch((uint64_t)regs[REG_RBP]);
	reader(regs);
	sink = (uint64_t)regs[REG_RIP];
}

__attribute__((constructor)) static void note_code(void)
{
	is_intact();
}

#ifdef PROGRAM
int main(void)
{
	sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO},
		  NULL);
	for (int i = 0; i < 4; i++)
		raise(SIGPROF);
	return 0;
}
#endif
