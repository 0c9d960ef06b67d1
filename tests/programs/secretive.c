// Takes one signal with a secret in each place that a snapshot holds. Each is $SECRET, which has
// seven characters, followed by a letter for its place.
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t secret;

static uint64_t secret_for(char place)
{
	return secret | (uint64_t)place << 56;
}

static void ignore(int signal)
{
	(void)signal;
}

__attribute__((noinline)) static void take_signal(void)
{
	siginfo_t info = {.si_signo = SIGUSR1, .si_code = SI_QUEUE};
	info.si_value.sival_ptr = (void *)secret_for('I');
	long number = SYS_rt_sigqueueinfo, pid = getpid();
	const uint64_t vectors[] = {secret_for('V'), secret_for('V'), 0, 0x1234567800000000};
	__asm__ volatile("movups (%[vectors]), %%xmm5; movups 16(%[vectors]), %%xmm7;"
			 "mov %[reg], %%r14; syscall"
			 : "+a"(number)
			 : "D"(pid), "S"((long)SIGUSR1),
			   "d"(&info), [vectors] "r"(vectors), [reg] "r"(secret_for('R'))
			 : "rcx", "r11", "r14", "xmm5", "xmm7", "memory");
}

__attribute__((noinline)) static void hold_secrets(void)
{
	volatile uint64_t local = secret_for('F');
	// The callee saves this register on the stack, where an unwinder reads it.
	register uint64_t saved __asm__("r14") = secret_for('C');
	__asm__ volatile("" : "+r"(saved));
	take_signal();
	__asm__ volatile("" : : "r"(saved), "r"(local));
}

int main(void)
{
	const char *text = getenv("SECRET");
	if (!text || strlen(text) != 7)
		return 2;
	memcpy(&secret, text, 8);
	signal(SIGUSR1, ignore);
	hold_secrets();
	return 0;
}
