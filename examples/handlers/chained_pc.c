// A wall-clock profiler asks whether a thread is asleep by looking for a system call at its pc.
// When another library's handler chains to this one badly, that pc is garbage.
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

void faulty(int signal, siginfo_t *info, void *context);
void mended(int signal, siginfo_t *info, void *context);

#ifdef __aarch64__
// The high half of `svc #0`.
enum { SYSCALL_INSTRUCTION = 0xd400 };
#define PC_OF(mcontext) ((mcontext).pc + 2)
#else
enum { SYSCALL_INSTRUCTION = 0x050f };
#define PC_OF(mcontext) (mcontext).gregs[REG_RIP]
#endif

static volatile unsigned sleeping_count;

static char *interrupted_pc(const void *context)
{
	return (char *)PC_OF(((const ucontext_t *)context)->uc_mcontext);
}

void faulty(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	if (!context)
		return;
	uint16_t instruction;
	memcpy(&instruction, interrupted_pc(context), sizeof(instruction));
	sleeping_count += instruction == SYSCALL_INSTRUCTION;
}

void mended(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	if (!context)
		return;
	// The kernel does the read, and answers a bad address with an error.
	int saved_errno = errno;
	uint16_t instruction = 0;
	struct iovec to = {&instruction, sizeof(instruction)},
		     from = {interrupted_pc(context), sizeof(instruction)};
	process_vm_readv(getpid(), &to, 1, &from, 1, 0);
	sleeping_count += instruction == SYSCALL_INSTRUCTION;
	errno = saved_errno;
}
