#include "core/arch/arch_x86_64.h"
#include "process/proc.h"
#include "process/ptrace/cpu.h"
#include "process/ptrace/ptrace.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

enum { SYSCALL_SIZE = 2, DEBUG_CONTROL_REG = 7 };

bool uwf_cpu_read(pid_t tid, struct uwf_cpu_state *state_out)
{
	// ERESTARTSYS to ERESTART_RESTARTBLOCK, in the kernel's include/linux/errno.h.
	enum { RESTART_FIRST = 512, RESTART_LAST = 516 };
	struct user_regs_struct regs;
	if (uwf_ptrace_read_regset(tid, NT_PRSTATUS, &regs, sizeof(regs)).size != sizeof(regs))
		return false;
	bool restarts = (long long)regs.orig_rax >= 0 && -regs.rax >= RESTART_FIRST &&
			-regs.rax <= RESTART_LAST;
	*state_out = (struct uwf_cpu_state){{regs.rip - (restarts ? SYSCALL_SIZE : 0), regs.rsp},
					    restarts,
					    regs.rax == SYS_rt_sigreturn};
	return true;
}

static bool set_debug_reg(pid_t tid, size_t number, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, tid,
		      offsetof(struct user, u_debugreg) + number * UWF_WORD_SIZE, value) == 0;
}

bool uwf_cpu_set_breakpoints(pid_t tid, const uint64_t *addrs, size_t count)
{
	uint64_t enabled = 0;
	for (size_t i = 0; i < count; i++) {
		if (!set_debug_reg(tid, i, addrs[i]))
			return false;
		enabled |= UINT64_C(1) << 2 * i;
	}
	return set_debug_reg(tid, DEBUG_CONTROL_REG, enabled);
}

bool uwf_cpu_lift_breakpoints(pid_t tid)
{
	// The kernel has set the resume flag.
	(void)tid;
	return false;
}

uint64_t uwf_cpu_breakpoint_addr(const siginfo_t *info, const struct uwf_regs *regs)
{
	return info->si_code == SI_KERNEL ? regs->value[UWF_RIP] - 1 : 0;
}

void uwf_cpu_rewind(pid_t tid, uint64_t addr)
{
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rip), addr);
}

static void clear_flag(pid_t tid, long flag)
{
	size_t off = offsetof(struct user, regs.eflags);
	errno = 0;
	long flags = ptrace(PTRACE_PEEKUSER, tid, off, NULL);
	if (!errno && flags & flag)
		ptrace(PTRACE_POKEUSER, tid, off, flags ^ flag);
}

void uwf_cpu_clear_trap_flag(pid_t tid)
{
	clear_flag(tid, UWF_X86_64_TRAP_FLAG);
}

void uwf_cpu_clear_resume_flag(pid_t tid)
{
	clear_flag(tid, UWF_X86_64_RESUME_FLAG);
}

void uwf_cpu_clean_pushed_flags(pid_t tid, uint64_t sp)
{
	uint64_t flags = uwf_thread_read_word(tid, sp);
	if (flags & UWF_X86_64_TRAP_FLAG)
		ptrace(PTRACE_POKEDATA, tid, sp, flags ^ UWF_X86_64_TRAP_FLAG);
}

void uwf_cpu_clean_signal_frame(pid_t tid)
{
	// The kernel takes its own mark for the program's if the signal strikes at a popf.
	enum { POPF = 0x9d };
	uint64_t sp = (uint64_t)ptrace(PTRACE_PEEKUSER, tid, offsetof(struct user, regs.rsp), NULL);
	uint64_t flags_addr = sp + UWF_X86_64_FRAME_REGS + REG_EFL * sizeof(greg_t);
	uint8_t code = 0;
	if (uwf_thread_read_word(tid, flags_addr) & UWF_X86_64_TRAP_FLAG &&
	    uwf_thread_read(tid, uwf_thread_read_word(tid, uwf_cpu_locate_interrupted(sp).pc),
			    &code, 1) &&
	    code == POPF)
		uwf_cpu_clean_pushed_flags(tid, flags_addr);
}

uint64_t uwf_cpu_return_addr(pid_t tid, uint64_t sp)
{
	return uwf_thread_read_word(tid, sp);
}

struct uwf_frame uwf_cpu_locate_interrupted(uint64_t sp)
{
	uint64_t regs_addr = sp + UWF_X86_64_FRAME_REGS;
	return (struct uwf_frame){regs_addr + REG_RIP * sizeof(greg_t),
				  regs_addr + REG_RSP * sizeof(greg_t)};
}
