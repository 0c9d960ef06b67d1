#include "process/ptrace/tracee.h"

#include "core/arch/arch_x86_64.h"

#include <sys/ptrace.h>

static const uint8_t argument_regs[UWF_CALL_ARGUMENT_COUNT] = {UWF_RDI, UWF_RSI, UWF_RDX,
							       UWF_R10, UWF_R8,	 UWF_R9};

void uwf_regs_set_call(struct uwf_regs *regs, uint64_t pc, long number,
		       const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	regs->value[UWF_RIP] = pc;
	regs->value[UWF_RAX] = (uint64_t)number;
	for (size_t i = 0; i < UWF_CALL_ARGUMENT_COUNT; i++)
		regs->value[argument_regs[i]] = arguments[i];
}

void uwf_regs_get_arguments(const struct uwf_regs *regs,
			    uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	for (size_t i = 0; i < UWF_CALL_ARGUMENT_COUNT; i++)
		arguments[i] = regs->value[argument_regs[i]];
}

bool uwf_tracee_set_regs(const struct uwf_tracee *thread, const struct uwf_regs *regs)
{
	struct user_regs_struct user = thread->regs;
	unsigned long long *places[] = {&user.rax, &user.rdx, &user.rcx,   &user.rbx, &user.rsi,
					&user.rdi, &user.rbp, &user.rsp,   &user.r8,  &user.r9,
					&user.r10, &user.r11, &user.r12,   &user.r13, &user.r14,
					&user.r15, &user.rip, &user.eflags};
	for (size_t i = 0; i < UWF_COUNT(places); i++)
		*places[i] = regs->value[i];
	user.fs_base = regs->value[UWF_FS_BASE];
	// With no call under way, the kernel neither makes nor restarts one.
	user.orig_rax = UINT64_MAX;
	return ptrace(PTRACE_SETREGS, thread->tid, NULL, &user) == 0;
}
