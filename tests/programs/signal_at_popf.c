// Takes a signal at a popf, as Go does when it preempts. It dies if that leaves the trap flag set.
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

static volatile sig_atomic_t handled_count;

static void on_signal(int signal)
{
	(void)signal;
	handled_count++;
}

__attribute__((noinline, used)) static void unblock_at_popf(const sigset_t *set)
{
#ifdef __x86_64__
	register long size __asm__("r10") = sizeof(uint64_t);
	long number = SYS_rt_sigprocmask;
	__asm__ volatile(
		"pushfq\n.cfi_adjust_cfa_offset 8\nsyscall\npopfq\n.cfi_adjust_cfa_offset -8"
		: "+a"(number)
		: "D"(SIG_UNBLOCK), "S"(set), "d"(0), "r"(size)
		: "rcx", "r11", "memory");
#else
	sigprocmask(SIG_UNBLOCK, set, 0);
#endif
}

int main(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	signal(SIGUSR1, on_signal);
	for (int i = 0; i < 3; i++) {
		sigprocmask(SIG_BLOCK, &set, 0);
		raise(SIGUSR1);
		unblock_at_popf(&set);
	}
	return handled_count != 3;
}
