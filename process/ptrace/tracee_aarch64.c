#include "core/arch/arch_aarch64.h"
#include "process/ptrace/tracee.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

void uwf_regs_set_call(struct uwf_regs *regs, uint64_t pc, long number,
		       const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	regs->value[UWF_AARCH64_PC] = pc;
	regs->value[uwf_arch_aarch64.syscall_number_reg] = (uint64_t)number;
	memcpy(regs->value, arguments, UWF_CALL_ARGUMENT_COUNT * sizeof(*arguments));
}

void uwf_regs_get_arguments(const struct uwf_regs *regs,
			    uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	memcpy(arguments, regs->value, UWF_CALL_ARGUMENT_COUNT * sizeof(*arguments));
}

bool uwf_tracee_set_regs(const struct uwf_tracee *thread, const struct uwf_regs *regs)
{
	struct user_regs_struct user = thread->regs;
	memcpy(user.regs, regs->value, sizeof(user.regs));
	user.sp = regs->value[UWF_AARCH64_SP];
	user.pc = regs->value[UWF_AARCH64_PC];
	return ptrace(PTRACE_SETREGSET, thread->tid, (long)NT_PRSTATUS,
		      &(struct iovec){&user, sizeof(user)}) == 0;
}
