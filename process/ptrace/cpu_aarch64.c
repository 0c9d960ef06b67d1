#include "core/arch/arch_aarch64.h"
#include "process/ptrace/cpu.h"
#include "process/ptrace/ptrace.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

/** The start of the kernel's `user_hwdebug_state`. */
struct breakpoints {
	uint32_t info, padding;
	struct {
		uint64_t addr;
		uint32_t control, padding;
	} items[UWF_BREAKPOINT_MAX];
};

static bool read_regs(pid_t tid, struct user_regs_struct *regs_out)
{
	return uwf_ptrace_read_regset(tid, NT_PRSTATUS, regs_out, sizeof(*regs_out)).size ==
	       sizeof(*regs_out);
}

bool uwf_cpu_read(pid_t tid, struct uwf_cpu_state *state_out)
{
	// ERESTARTSYS to ERESTART_RESTARTBLOCK, in the kernel's include/linux/errno.h.
	enum { RESTART_FIRST = 512, RESTART_LAST = 516, INSTRUCTION_SIZE = 4 };
	struct user_regs_struct regs;
	int number = -1;
	if (!read_regs(tid, &regs))
		return false;
	uwf_ptrace_read_regset(tid, NT_ARM_SYSTEM_CALL, &number, sizeof(number));
	// That shows only at the call's exit. By a signal's stop, the kernel has moved pc back.
	bool restarts =
		number >= 0 && -regs.regs[0] >= RESTART_FIRST && -regs.regs[0] <= RESTART_LAST;
	*state_out = (struct uwf_cpu_state){{regs.pc - (restarts ? INSTRUCTION_SIZE : 0), regs.sp},
					    restarts,
					    regs.regs[8] == SYS_rt_sigreturn};
	return true;
}

bool uwf_cpu_set_breakpoints(pid_t tid, const uint64_t *addrs, size_t count)
{
	// Enabled, for user code, on all four bytes of an instruction.
	enum { CONTROL = 1 | 2 << 1 | 0xf << 5, SLOT_COUNT_MASK = 0xff };
	struct breakpoints state;
	struct iovec set = {&state, sizeof(state)};
	if (ptrace(PTRACE_GETREGSET, tid, (long)NT_ARM_HW_BREAK, &set) != 0)
		return false;
	size_t slot_count = uwf_min(state.info & SLOT_COUNT_MASK, UWF_BREAKPOINT_MAX);
	if (count > slot_count) {
		errno = ENOSPC;
		return false;
	}
	for (size_t i = 0; i < slot_count; i++) {
		state.items[i].addr = i < count ? addrs[i] : 0;
		state.items[i].control = i < count ? CONTROL : 0;
	}
	set.iov_len = offsetof(struct breakpoints, items) + slot_count * sizeof(*state.items);
	return ptrace(PTRACE_SETREGSET, tid, (long)NT_ARM_HW_BREAK, &set) == 0;
}

bool uwf_cpu_lift_breakpoints(pid_t tid)
{
	return uwf_cpu_set_breakpoints(tid, NULL, 0);
}

uint64_t uwf_cpu_breakpoint_addr(const siginfo_t *info, const struct uwf_regs *regs)
{
	return info->si_code == TRAP_BRKPT ? regs->value[UWF_AARCH64_PC] : 0;
}

void uwf_cpu_rewind(pid_t tid, uint64_t addr)
{
	// The trap has left pc there.
	(void)tid, (void)addr;
}

// A program cannot change the step bit, and there is no resume flag.
void uwf_cpu_clear_trap_flag(pid_t tid)
{
	(void)tid;
}

void uwf_cpu_clear_resume_flag(pid_t tid)
{
	(void)tid;
}

void uwf_cpu_clean_pushed_flags(pid_t tid, uint64_t sp)
{
	// No instruction shows a program that it is being stepped.
	(void)tid, (void)sp;
}

void uwf_cpu_clean_signal_frame(pid_t tid)
{
	(void)tid;
}

uint64_t uwf_cpu_return_addr(pid_t tid, uint64_t sp)
{
	(void)sp;
	struct user_regs_struct regs;
	return read_regs(tid, &regs) ? regs.regs[UWF_AARCH64_LR] : 0;
}

struct uwf_frame uwf_cpu_locate_interrupted(uint64_t sp)
{
	uint64_t regs_addr = sp + UWF_AARCH64_FRAME_REGS;
	return (struct uwf_frame){regs_addr + UWF_AARCH64_PC * UWF_WORD_SIZE,
				  regs_addr + UWF_AARCH64_SP * UWF_WORD_SIZE};
}
