#include "replay/in_place/traced.h"

#include "core/arch_x86_64.h"
#include "core/file.h"
#include "core/handler_entry.h"
#include "core/text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SYSCALL_STOP = SIGTRAP | 0x80, SYSCALL_SIZE = 2, RSEQ_UNREGISTER = 1 };

/** The last page is the kernel's. */
#define USER_END_ADDR ((UINT64_C(1) << 47) - UWF_PAGE_SIZE)

struct traced {
	struct uwf_puppet puppet;
	/** For what a puppet's registers leave out. */
	struct user_regs_struct initial_regs;
};

static bool await_stop(pid_t tid, int *status_out)
{
	return TEMP_FAILURE_RETRY(waitpid(tid, status_out, __WALL)) == tid &&
	       WIFSTOPPED(*status_out);
}

static bool put_regs(pid_t tid, struct user_regs_struct user, const struct uwf_regs *regs)
{
	unsigned long long *places[] = {&user.rax, &user.rdx, &user.rcx,   &user.rbx, &user.rsi,
					&user.rdi, &user.rbp, &user.rsp,   &user.r8,  &user.r9,
					&user.r10, &user.r11, &user.r12,   &user.r13, &user.r14,
					&user.r15, &user.rip, &user.eflags};
	for (size_t i = 0; i < UWF_COUNT(places); i++)
		*places[i] = regs->value[i];
	user.fs_base = regs->value[UWF_FS_BASE];
	// With no call under way, the kernel neither makes nor restarts one.
	user.orig_rax = UINT64_MAX;
	return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}

static void parse_regs(const struct user_regs_struct *user, struct uwf_regs *regs_out)
{
	uwf_arch_x86_64.parse_user_regs(uwf_reader_over(user, sizeof(*user)), regs_out);
}

bool uwf_borrowed_init(struct uwf_borrowed *thread, pid_t tid, uint64_t syscall_addr)
{
	*thread = (struct uwf_borrowed){.tid = tid, .syscall_addr = syscall_addr};
	uint64_t all = UINT64_MAX;
	return ptrace(PTRACE_GETREGS, tid, NULL, &thread->regs) == 0 &&
	       ptrace(PTRACE_SETSIGMASK, tid, sizeof(all), &all) == 0;
}

/** Leaves an end to be reaped by whoever keeps track of the thread. */
static bool await_borrowed(struct uwf_borrowed *thread, int *status_out)
{
	siginfo_t info = {0};
	return TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)thread->tid, &info,
					 WEXITED | WSTOPPED | WNOWAIT | __WALL)) == 0 &&
	       (info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED) &&
	       await_stop(thread->tid, status_out);
}

int64_t uwf_borrowed_call(struct uwf_borrowed *thread, long number,
			  const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	struct uwf_regs regs;
	parse_regs(&thread->regs, &regs);
	uwf_regs_set_call(&regs, thread->syscall_addr, number, arguments);
	thread->child = 0;
	thread->is_gone = thread->is_gone || !put_regs(thread->tid, thread->regs, &regs);
	for (bool entered = false; !thread->is_gone;) {
		int status;
		struct user_regs_struct now;
		unsigned long child = 0;
		if (ptrace(PTRACE_SYSCALL, thread->tid, NULL, NULL) != 0 ||
		    !await_borrowed(thread, &status) ||
		    ptrace(PTRACE_GETREGS, thread->tid, NULL, &now) != 0) {
			thread->is_gone = true;
		} else if (status >> 16 == PTRACE_EVENT_CLONE ||
			   status >> 16 == PTRACE_EVENT_FORK) {
			ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &child);
			thread->child = (pid_t)child;
		} else if (WSTOPSIG(status) == SYSCALL_STOP) {
			if (entered)
				return (int64_t)now.rax;
			entered = now.rip == thread->syscall_addr + SYSCALL_SIZE;
		} else if (!(status >> 16)) {
			// With all blocked, any other signal is a fault, which would come for ever.
			thread->was_stopped |= WSTOPSIG(status) == SIGSTOP;
			if (WSTOPSIG(status) != SIGSTOP)
				return -EPERM;
		}
	}
	return -ESRCH;
}

bool uwf_traced_adopt(pid_t pid)
{
	int status;
	return await_stop(pid, &status) &&
	       ptrace(PTRACE_SETOPTIONS, pid, NULL,
		      PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE) == 0;
}

void uwf_traced_end(pid_t pid)
{
	// While it can be waited for, its id is no other process's.
	siginfo_t info;
	if (waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
		return;
	kill(pid, SIGKILL);
	for (int status; await_stop(pid, &status);)
		continue;
}

static void release(struct uwf_puppet *puppet)
{
	uwf_traced_end(puppet->pid);
}

/** Returns false for a signal that someone sent, which is dropped. */
static bool classify(struct uwf_puppet *puppet, int status, enum uwf_pace pace,
		     struct uwf_halt *halt)
{
	int signal = WSTOPSIG(status);
	siginfo_t info;
	if (signal == SYSCALL_STOP) {
		puppet->regs.value[UWF_RAX] = puppet->regs.value[UWF_ORIG_RAX];
		halt->kind = UWF_HALT_CALL;
		return true;
	}
	if (signal == SIGPROF) {
		halt->kind = UWF_HALT_TICK;
		return true;
	}
	if (status >> 16 || uwf_fault_signal_index((uint64_t)signal) == UWF_FAULT_SIGNAL_COUNT ||
	    ptrace(PTRACE_GETSIGINFO, puppet->pid, NULL, &info) != 0 || info.si_code <= 0)
		return false;
	bool has_addr = (signal == SIGSEGV || signal == SIGBUS) && info.si_code != SI_KERNEL;
	halt->kind = signal == SIGTRAP && pace == UWF_PACE_STEP ? UWF_HALT_STEPPED : UWF_HALT_FAULT;
	halt->fault = (struct uwf_fault){(uint32_t)signal, info.si_code, has_addr,
					 has_addr ? (uint64_t)info.si_addr : 0};
	return true;
}

static struct uwf_halt resume(struct uwf_puppet *puppet, enum uwf_pace pace)
{
	static const enum __ptrace_request requests[] = {
		[UWF_PACE_RUN] = PTRACE_SYSEMU,
		[UWF_PACE_STEP] = PTRACE_SYSEMU_SINGLESTEP,
		[UWF_PACE_TRUSTED] = PTRACE_CONT,
	};
	const struct traced *traced = (struct traced *)puppet;
	struct uwf_halt halt = {UWF_HALT_LOST, {0}};
	while (!puppet->err) {
		int status;
		struct user_regs_struct user;
		if (!put_regs(puppet->pid, traced->initial_regs, &puppet->regs) ||
		    ptrace(requests[pace], puppet->pid, NULL, NULL) != 0 ||
		    !await_stop(puppet->pid, &status) ||
		    ptrace(PTRACE_GETREGS, puppet->pid, NULL, &user) != 0) {
			uwf_puppet_fail(
				puppet,
				uwf_error_hint(
					uwf_error_create("the copy of the program was killed"),
					"See whether memory ran out: --max N keeps fewer copies."));
			break;
		}
		parse_regs(&user, &puppet->regs);
		if (classify(puppet, status, pace, &halt))
			break;
	}
	return halt;
}

static struct uwf_error *call_error(const char *what, int64_t result)
{
	errno = (int)-result;
	return uwf_error_from_errno("cannot %s a copy of the program", what);
}

struct uwf_error *uwf_traced_isolate(struct uwf_borrowed *process)
{
	UWF_BORROWED_CALL(process, SYS_setsid, 0);
	if (UWF_BORROWED_CALL(process, SYS_close_range, 0, UINT32_MAX) == 0)
		return NULL;
	UWF_AUTO(uwf_freep) char *folder = uwf_alloc_format("/proc/%d/fd", process->tid);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_folder_list(folder, "", &paths));
	for (size_t i = 0; i < paths.count; i++)
		UWF_BORROWED_CALL(process, SYS_close,
				  strtoull(uwf_path_name(paths.items[i]), NULL, 10));
	return NULL;
}

/** The kernel writes to a thread's rseq area whenever it likes, and kills it if it cannot. */
static void drop_rseq(struct uwf_borrowed *process)
{
	struct __ptrace_rseq_configuration rseq = {0};
	if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, process->tid, sizeof(rseq), &rseq) > 0 &&
	    rseq.rseq_abi_pointer)
		UWF_BORROWED_CALL(process, SYS_rseq, rseq.rseq_abi_pointer, rseq.rseq_abi_size,
				  RSEQ_UNREGISTER, rseq.signature);
}

struct uwf_error *uwf_traced_create(struct uwf_borrowed *process, uint64_t stubs_addr,
				    struct uwf_puppet **puppet_out)
{
	struct traced *traced = uwf_alloc(1, sizeof(*traced));
	*traced = (struct traced){{resume, release, process->tid, -1, stubs_addr, {0}, NULL},
				  process->regs};
	UWF_AUTO(uwf_puppet_destroyp) struct uwf_puppet *puppet = &traced->puppet;
	parse_regs(&process->regs, &puppet->regs);
	drop_rseq(process);
	int64_t mapped = UWF_BORROWED_CALL(
		process, SYS_mmap, stubs_addr, UWF_STUBS_SIZE, PROT_READ | PROT_EXEC,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, UINT64_MAX);
	if (!stubs_addr || (uint64_t)mapped != stubs_addr)
		return call_error("find room in", mapped < 0 ? mapped : -ENOMEM);
	// A stub ends in a fault, and one that finds its signal blocked resets the program's
	// handler.
	uint64_t none = 0;
	ptrace(PTRACE_SETSIGMASK, puppet->pid, sizeof(none), &none);
	uwf_puppet_open_memory(puppet);
	uwf_puppet_install_stubs(puppet);
	struct itimerval ticks = {{0, UWF_TICK_MICROSECONDS}, {0, UWF_TICK_MICROSECONDS}};
	int64_t timed = UWF_PUPPET_CALL(puppet, SYS_setitimer, ITIMER_PROF,
					uwf_puppet_argument(puppet, &ticks, sizeof(ticks)));
	UWF_TRY(UWF_TAKE(puppet->err));
	if (timed)
		return call_error("time", timed);
	*puppet_out = UWF_TAKE(puppet);
	return NULL;
}

/** Stops just past a system call instruction. */
static void __attribute__((noreturn)) stop_for(pid_t parent)
{
	long number = SYS_kill;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
	    ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
		__asm__ volatile("syscall"
				 : "+a"(number)
				 : "D"((long)getpid()), "S"((long)SIGSTOP)
				 : "rcx", "r11", "memory");
	_exit(1);
}

struct uwf_error *uwf_traced_create_empty(uint64_t stubs_addr, struct uwf_puppet **puppet_out)
{
	sigset_t all, old;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &old);
	pid_t parent = getpid(), pid = fork();
	if (pid == 0)
		stop_for(parent);
	sigprocmask(SIG_SETMASK, &old, NULL);
	if (pid < 0)
		return uwf_error_from_errno("cannot start a process for the recorded code");
	struct uwf_borrowed process;
	struct uwf_error *err = NULL;
	if (!uwf_traced_adopt(pid) || !uwf_borrowed_init(&process, pid, 0)) {
		err = uwf_error_hint(
			uwf_error_create("cannot trace a process for the recorded code"),
			"'unwindfuzz doctor' shows what this machine allows.");
	} else {
		process.syscall_addr = process.regs.rip - SYSCALL_SIZE;
		err = uwf_traced_isolate(&process);
	}
	if (err) {
		uwf_traced_end(pid);
		return err;
	}
	UWF_AUTO(uwf_puppet_destroyp) struct uwf_puppet *puppet = NULL;
	UWF_TRY(uwf_traced_create(&process, stubs_addr, &puppet));
	// Until this is done, the process shares memory with this one.
	uint64_t end = stubs_addr + UWF_STUBS_SIZE;
	int64_t result = UWF_PUPPET_CALL(puppet, SYS_munmap, 0, stubs_addr);
	if (!result)
		result = UWF_PUPPET_CALL(puppet, SYS_munmap, end, USER_END_ADDR - end);
	if (result)
		return call_error("empty", result);
	*puppet_out = UWF_TAKE(puppet);
	return NULL;
}
