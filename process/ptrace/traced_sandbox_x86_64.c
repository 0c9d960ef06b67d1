#include "process/ptrace/traced_sandbox.h"

#include "core/arch/arch_x86_64.h"
#include "core/handler_entry.h"
#include "process/launch.h"
#include "process/maps.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum { SYSCALL_SIZE = 2, RSEQ_UNREGISTER = 1 };

/** The last page is the kernel's. */
#define USER_END_ADDR ((UINT64_C(1) << 47) - UWF_PAGE_SIZE)

struct traced {
	struct uwf_sandbox sandbox;
	struct uwf_tracee process;
};

static void release(struct uwf_sandbox *sandbox)
{
	uwf_traced_end(sandbox->pid);
}

/** Returns false for a signal that someone sent, which is dropped. */
static bool classify(struct uwf_sandbox *sandbox, const struct uwf_stop *stop,
		     enum uwf_sandbox_mode mode, struct uwf_halt *halt)
{
	siginfo_t info;
	if (stop->kind == UWF_STOP_SYSCALL) {
		sandbox->regs.value[UWF_RAX] = sandbox->regs.value[UWF_ORIG_RAX];
		halt->kind = UWF_HALT_CALL;
	} else if (stop->signal == SIGPROF) {
		halt->kind = UWF_HALT_TICK;
	} else if (uwf_fault_signal_index((uint64_t)stop->signal) < UWF_FAULT_SIGNAL_COUNT &&
		   uwf_ptrace_read_siginfo(sandbox->pid, &info) && info.si_code > 0) {
		halt->kind = stop->signal == SIGTRAP && mode == UWF_SANDBOX_STEP ? UWF_HALT_STEPPED
										 : UWF_HALT_FAULT;
		halt->fault = uwf_fault_of(&info);
	}
	return halt->kind != UWF_HALT_LOST;
}

static struct uwf_halt resume(struct uwf_sandbox *sandbox, enum uwf_sandbox_mode mode)
{
	static const enum uwf_resume ways[] = {
		[UWF_SANDBOX_RUN] = UWF_RESUME_RUN_EMULATED,
		[UWF_SANDBOX_STEP] = UWF_RESUME_STEP_EMULATED,
		[UWF_SANDBOX_TRUSTED] = UWF_RESUME_RUN,
	};
	struct uwf_halt halt = {UWF_HALT_LOST, {0}};
	for (struct uwf_stop stop; !sandbox->err;) {
		if (!uwf_tracee_set_regs(&((struct traced *)sandbox)->process, &sandbox->regs) ||
		    !uwf_ptrace_resume(sandbox->pid, ways[mode], 0) ||
		    !uwf_ptrace_await(sandbox->pid, &stop) ||
		    !uwf_ptrace_read_regs(sandbox->pid, &sandbox->regs))
			sandbox->err = uwf_error_hint(
				uwf_error_create("the copy of the program was killed"),
				"See whether memory ran out: --max N keeps fewer copies.");
		else if (classify(sandbox, &stop, mode, &halt))
			break;
	}
	return halt;
}

static struct uwf_error *call_error(const char *what, int64_t result)
{
	errno = (int)-result;
	return uwf_error_from_errno("cannot %s a copy of the program", what);
}

/** The kernel writes to a thread's rseq area whenever it likes, and kills it if it cannot. */
static void drop_rseq(struct uwf_tracee *process)
{
	struct __ptrace_rseq_configuration rseq = {0};
	if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, process->tid, sizeof(rseq), &rseq) > 0 &&
	    rseq.rseq_abi_pointer)
		UWF_TRACEE_CALL(process, SYS_rseq, rseq.rseq_abi_pointer, rseq.rseq_abi_size,
				RSEQ_UNREGISTER, rseq.signature);
}

struct uwf_error *uwf_traced_create(struct uwf_tracee *process, uint64_t stubs_addr,
				    struct uwf_sandbox **sandbox_out)
{
	struct traced *traced = uwf_alloc(1, sizeof(*traced));
	*traced = (struct traced){{resume, release, process->tid, -1, stubs_addr, {0}, NULL},
				  *process};
	UWF_AUTO(uwf_sandbox_destroyp) struct uwf_sandbox *sandbox = &traced->sandbox;
	uwf_ptrace_read_regs(process->tid, &sandbox->regs);
	drop_rseq(process);
	int64_t mapped = UWF_TRACEE_CALL(
		process, SYS_mmap, stubs_addr, UWF_STUBS_SIZE, PROT_READ | PROT_EXEC,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX);
	if (!stubs_addr || (uint64_t)mapped != stubs_addr)
		return call_error("find room in", mapped < 0 ? mapped : -ENOMEM);
	// A stub ends in a fault, and one that finds its signal blocked resets the program's
	// handler.
	uwf_ptrace_write_mask(sandbox->pid, 0);
	uwf_sandbox_open_memory(sandbox);
	uwf_sandbox_install_stubs(sandbox);
	struct itimerval ticks = {{0, UWF_TICK_MICROSECONDS}, {0, UWF_TICK_MICROSECONDS}};
	int64_t timed = UWF_SANDBOX_CALL(sandbox, SYS_setitimer, ITIMER_PROF,
					 uwf_sandbox_argument(sandbox, &ticks, sizeof(ticks)));
	UWF_TRY(UWF_TAKE(sandbox->err));
	if (timed)
		return call_error("time", timed);
	*sandbox_out = UWF_TAKE(sandbox);
	return NULL;
}

/** Stops just past a system call instruction. */
static void __attribute__((noreturn)) stop_for_tracer(void)
{
	long number = SYS_kill;
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
		__asm__ volatile("syscall"
				 : "+a"(number)
				 : "D"((long)getpid()), "S"((long)SIGSTOP)
				 : "rcx", "r11", "memory");
	_exit(1);
}

/**
 * Sealed mappings have to stay, as the vdso does where the kernel seals it. That is harmless unless
 * one is shared and writable.
 */
static int64_t unmap_unsealed(struct uwf_sandbox *sandbox, pid_t pid, struct uwf_range range)
{
	int64_t result = UWF_SANDBOX_CALL(sandbox, SYS_munmap, range.start, range.size);
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	if (result != -EPERM || !uwf_maps_add_thread(&maps, pid))
		return result;
	UWF_EACH(entry, maps.entries, maps.count) {
		struct uwf_range part = uwf_range_overlap(entry->mapping.range, range);
		bool may_stay = ~entry->mapping.flags & (UWF_MAP_SHARED | UWF_MAP_WRITE);
		result = part.size ? UWF_SANDBOX_CALL(sandbox, SYS_munmap, part.start, part.size)
				   : 0;
		if (result && (result != -EPERM || !may_stay))
			return result;
	}
	return 0;
}

struct uwf_error *uwf_traced_create_empty(uint64_t stubs_addr, struct uwf_sandbox **sandbox_out)
{
	sigset_t all, old;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &old);
	pid_t pid = uwf_launch_fork(SIGKILL);
	if (pid == 0)
		stop_for_tracer();
	sigprocmask(SIG_SETMASK, &old, NULL);
	if (pid < 0)
		return uwf_error_from_errno("cannot start a process for the recorded code");
	struct uwf_tracee process;
	if (!uwf_traced_adopt(pid, false) || !uwf_tracee_init(&process, pid, 0)) {
		uwf_traced_end(pid);
		return uwf_error_hint(
			uwf_error_create("cannot trace a process for the recorded code"),
			"'unwindfuzz doctor' shows what this machine allows.");
	}
	process.syscall_addr = process.regs.rip - SYSCALL_SIZE;
	uwf_traced_isolate(&process);
	UWF_AUTO(uwf_sandbox_destroyp) struct uwf_sandbox *sandbox = NULL;
	UWF_TRY(uwf_traced_create(&process, stubs_addr, &sandbox));
	// Until this is done, the process shares memory with this one.
	uint64_t end = stubs_addr + UWF_STUBS_SIZE;
	int64_t result = unmap_unsealed(sandbox, pid, uwf_range_between(0, stubs_addr));
	if (!result)
		result = unmap_unsealed(sandbox, pid, uwf_range_between(end, USER_END_ADDR));
	if (result)
		return call_error("empty", result);
	*sandbox_out = UWF_TAKE(sandbox);
	return NULL;
}
