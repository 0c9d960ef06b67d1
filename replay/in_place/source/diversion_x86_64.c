/*
 * rr executes a diversion's system calls, and cannot be asked to stop at them. Syscall user
 * dispatch comes before ptrace in the kernel, so with it a call is a SIGSYS, and rr never sees a
 * call.
 */
#include "replay/in_place/source/diversion.h"

#include "base/text.h"
#include "capture/rr/gdb_regs.h"
#include "core/arch/arch_x86_64.h"
#include "core/handler_entry.h"
#include "process/proc.h"

#include <asm/prctl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

enum { REG_COUNT = UWF_EFLAGS + 1, ACTION_HAS_RESTORER = 0x04000000, HLT = 0xf4 };
// gdb's numbers, where they are not Linux's.
enum { GDB_SIGBUS = 10, GDB_SIGSYS = 12 };
/** Its handler is UWF_STUB_JUMP. */
enum { JUMP_SIGNAL = SIGQUIT };

struct diversion {
	struct uwf_sandbox sandbox;
	struct uwf_rr_session *session;
	/** What the process's registers really hold. */
	struct uwf_regs actual;
	bool blocks_calls;
	/** The process's CPU time at the last tick, or -1 before the first look in this run. */
	int64_t ticked_microseconds;
};

#define REQUEST(diversion, ...)                                                            \
	do {                                                                               \
		if (!(diversion)->sandbox.err)                                             \
			(diversion)->sandbox.err =                                         \
				uwf_rr_session_request((diversion)->session, __VA_ARGS__); \
	} while (0)

static const char *reply(struct diversion *diversion)
{
	return diversion->sandbox.err ? "" : uwf_bytes_text(&diversion->session->reply);
}

static void refuse(struct diversion *diversion, const char *what)
{
	uwf_sandbox_fail(&diversion->sandbox,
			 uwf_error_hint(uwf_error_create("rr's diversion %s", what),
					"Use rr 5.6 or later, outside any container of its own."));
}

struct uwf_error *uwf_diversion_read_regs(struct uwf_rr_session *session, struct uwf_regs *regs_out)
{
	UWF_TRY(uwf_rr_session_request(session, "g"));
	if (!uwf_gdb_regs_read(&uwf_arch_x86_64,
			       uwf_reader_over(session->reply.data, session->reply.size), regs_out))
		return uwf_error_hint(uwf_error_create("rr does not give the thread's registers"),
				      "See whether 'rr replay -a' fails too. If so, record again.");
	return NULL;
}

static void set_reg(struct diversion *diversion, unsigned reg, uint64_t value)
{
	char hex[2 * sizeof(value) + 1];
	uwf_hex_encode(&value, reg == UWF_EFLAGS ? 4 : sizeof(value), hex);
	REQUEST(diversion, "P%x=%s", uwf_gdb_reg_number(&uwf_arch_x86_64, reg), hex);
	diversion->actual.value[reg] = value;
}

/** Gives the registers to UWF_STUB_JUMP. */
static void write_block(struct uwf_sandbox *sandbox)
{
	uwf_sandbox_write(sandbox, sandbox->stubs_addr + UWF_STUBS_DATA + UWF_STUB_BLOCK_OFF,
			  sandbox->regs.value, REG_COUNT * sizeof(*sandbox->regs.value));
}

/** rr takes one register a request, so several go through memory and a stub where they can. */
static void send_regs(struct diversion *diversion, bool may_jump)
{
	struct uwf_sandbox *sandbox = &diversion->sandbox;
	const uint64_t *wanted = sandbox->regs.value;
	size_t count = 0;
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		count += wanted[reg] != diversion->actual.value[reg];
	if (may_jump && count > 1) {
		write_block(sandbox);
		set_reg(diversion, UWF_RIP, uwf_stub_addr(sandbox, UWF_STUB_JUMP));
		return;
	}
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		if (wanted[reg] != diversion->actual.value[reg])
			set_reg(diversion, reg, wanted[reg]);
}

/** Returns gdb's number for the signal that stopped the thread. */
static unsigned proceed(struct diversion *diversion, const char *action)
{
	uint8_t signal = 0;
	REQUEST(diversion, "vCont;%s", action);
	if (*reply(diversion) != 'T' || !uwf_hex_decode(reply(diversion) + 1, 1, &signal))
		refuse(diversion, "has ended");
	if (!diversion->sandbox.err)
		diversion->sandbox.err =
			uwf_diversion_read_regs(diversion->session, &diversion->actual);
	return signal;
}

/** As proceed(), but the thread first gets @signal. Here rr takes Linux's number, and not gdb's. */
static unsigned deliver(struct diversion *diversion, unsigned signal)
{
	char action[8] = "C";
	uwf_hex_encode(&(uint8_t){(uint8_t)signal}, 1, action + 1);
	return proceed(diversion, action);
}

static unsigned proceed_from_regs(struct diversion *diversion, enum uwf_sandbox_mode mode)
{
	struct uwf_sandbox *sandbox = &diversion->sandbox;
	// A signal spares a request. It resets the vector registers, so it can only begin a
	// handler.
	if (mode == UWF_SANDBOX_RUN &&
	    sandbox->regs.value[UWF_RIP] == uwf_stub_addr(sandbox, UWF_STUB_ENTER)) {
		write_block(sandbox);
		return deliver(diversion, JUMP_SIGNAL);
	}
	send_regs(diversion, mode != UWF_SANDBOX_STEP);
	return proceed(diversion, mode == UWF_SANDBOX_STEP ? "s" : "c");
}

static void block_calls(struct diversion *diversion, bool blocks)
{
	struct uwf_sandbox *sandbox = &diversion->sandbox;
	uint8_t selector = blocks ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;
	if (blocks != diversion->blocks_calls &&
	    !uwf_sandbox_write(sandbox,
			       sandbox->stubs_addr + UWF_STUBS_DATA + UWF_STUB_SELECTOR_OFF,
			       &selector, sizeof(selector)))
		refuse(diversion, "cannot be contained");
	diversion->blocks_calls = blocks;
}

/** rr does not listen while a diversion runs, and aborts if a timer's signal meets its own work. */
static void tick(void *context)
{
	struct diversion *diversion = context;
	int64_t now = (int64_t)(uwf_proc_cpu_seconds(diversion->sandbox.pid) * 1e6);
	if (diversion->ticked_microseconds < 0)
		diversion->ticked_microseconds = now;
	if (now - diversion->ticked_microseconds < UWF_TICK_MICROSECONDS)
		return;
	diversion->ticked_microseconds = now;
	kill(diversion->sandbox.pid, SIGPROF);
}

/** rr does not report a diversion's siginfo, so deliver the signal to our stub and read it. */
static struct uwf_fault catch_fault(struct diversion *diversion, unsigned gdb_signal)
{
	for (unsigned signal = deliver(diversion, gdb_signal == GDB_SIGBUS ? SIGBUS : gdb_signal);
	     signal == SIGPROF;)
		signal = proceed(diversion, "c");
	siginfo_t info = {0};
	if (!uwf_sandbox_read(&diversion->sandbox, diversion->actual.value[UWF_RSI], &info,
			      sizeof(info)))
		refuse(diversion, "did not deliver a signal");
	return uwf_fault_of(&info);
}

static struct uwf_halt resume(struct uwf_sandbox *sandbox, enum uwf_sandbox_mode mode)
{
	struct diversion *diversion = (struct diversion *)sandbox;
	block_calls(diversion, mode != UWF_SANDBOX_TRUSTED);
	diversion->ticked_microseconds = -1;
	diversion->session->on_wait = mode == UWF_SANDBOX_RUN ? tick : NULL;
	diversion->session->wait_context = diversion;
	unsigned signal = proceed_from_regs(diversion, mode);
	diversion->session->on_wait = NULL;
	// A tick that came late for the last run finds the registers half loaded.
	while (signal == SIGPROF && !sandbox->err &&
	       diversion->actual.value[UWF_RIP] - uwf_stub_addr(sandbox, UWF_STUB_JUMP) <
		       UWF_STUB_SIZE)
		proceed(diversion, "s");
	memcpy(sandbox->regs.value, diversion->actual.value, REG_COUNT * sizeof(uint64_t));

	struct uwf_halt halt = {UWF_HALT_FAULT, {signal, SI_KERNEL, false, 0}};
	if (signal == GDB_SIGSYS)
		halt.kind = UWF_HALT_CALL;
	else if (signal == SIGTRAP && mode == UWF_SANDBOX_STEP)
		halt.kind = UWF_HALT_STEPPED;
	else if (signal != SIGSEGV && signal != GDB_SIGBUS && signal != SIGILL && signal != SIGFPE)
		halt.kind = signal == SIGTRAP ? UWF_HALT_FAULT : UWF_HALT_TICK;
	else if (mode != UWF_SANDBOX_TRUSTED)
		halt.fault = catch_fault(diversion, signal);
	if (sandbox->err)
		halt.kind = UWF_HALT_LOST;
	return halt;
}

static void release(struct uwf_sandbox *sandbox)
{
	// rr makes calls of its own as it ends a diversion.
	uwf_error_destroy(UWF_TAKE(sandbox->err));
	block_calls((struct diversion *)sandbox, false);
}

/** Until there are stubs, the instructions at @pc serve. */
static uint64_t call_at(struct diversion *diversion, uint64_t pc, long number,
			const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	uwf_regs_set_call(&diversion->sandbox.regs, pc, number, arguments);
	send_regs(diversion, false);
	proceed(diversion, "c");
	return diversion->actual.value[UWF_RAX];
}

/** rr answers getpid() with the recorded id. */
static void find_process(struct diversion *diversion, uint64_t pc)
{
	struct uwf_sandbox *sandbox = &diversion->sandbox;
	uint64_t addr = sandbox->stubs_addr, scratch_addr = addr + UWF_STUBS_SCRATCH;
	uint64_t flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
	if (!addr || call_at(diversion, pc, SYS_mmap,
			     (uint64_t[]){addr, UWF_STUBS_SIZE, PROT_READ | PROT_EXEC, flags,
					  UINT64_MAX, 0}) != addr)
		refuse(diversion, "has no room");
	call_at(diversion, pc, SYS_mprotect,
		(uint64_t[]){scratch_addr, UWF_PAGE_SIZE, PROT_READ | PROT_WRITE, 0, 0, 0});
	REQUEST(diversion, "X%" PRIx64 ",a:/proc/self", addr + UWF_STUBS_ARGUMENTS);
	char text[16] = "";
	call_at(diversion, pc, SYS_readlink,
		(uint64_t[]){addr + UWF_STUBS_ARGUMENTS, scratch_addr, sizeof(text) - 1, 0, 0, 0});
	REQUEST(diversion, "m%" PRIx64 ",%zx", scratch_addr, sizeof(text) - 1);
	if (uwf_hex_decode(reply(diversion), sizeof(text) - 1, text))
		sandbox->pid = (pid_t)strtol(text, NULL, 10);
	if (sandbox->pid <= 0 || !uwf_rr_session_owns(diversion->session, sandbox->pid))
		refuse(diversion, "is out of reach");
}

static void contain(struct diversion *diversion)
{
	struct uwf_sandbox *sandbox = &diversion->sandbox;
	uint64_t addr = sandbox->stubs_addr, catcher_addr = uwf_stub_addr(sandbox, UWF_STUB_CATCH);
	stack_t stack = {(void *)(addr + UWF_STUBS_SIGNAL_STACK), 0,
			 UWF_STUBS_ANSWERS - UWF_STUBS_SIGNAL_STACK};
	UWF_SANDBOX_CALL(sandbox, SYS_sigaltstack,
			 uwf_sandbox_argument(sandbox, &stack, sizeof(stack)));
	struct uwf_action action = {catcher_addr,
				    SA_SIGINFO | SA_ONSTACK | SA_NODEFER | ACTION_HAS_RESTORER,
				    catcher_addr, 0};
	uint64_t action_addr = uwf_sandbox_argument(sandbox, &action, sizeof(action));
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++)
		if (uwf_fault_signals[i] != SIGTRAP)
			UWF_SANDBOX_CALL(sandbox, SYS_rt_sigaction, (uint64_t)uwf_fault_signals[i],
					 action_addr, 0, sizeof(action.mask));
	action.handler_addr = uwf_stub_addr(sandbox, UWF_STUB_JUMP);
	UWF_SANDBOX_CALL(sandbox, SYS_rt_sigaction, JUMP_SIGNAL,
			 uwf_sandbox_argument(sandbox, &action, sizeof(action)), 0,
			 sizeof(action.mask));
	UWF_SANDBOX_CALL(sandbox, SYS_arch_prctl, ARCH_SET_CPUID, 1);
	if (UWF_SANDBOX_CALL(sandbox, SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
			     0, 0, addr + UWF_STUBS_DATA + UWF_STUB_SELECTOR_OFF) != 0)
		uwf_sandbox_fail(sandbox,
				 uwf_error_hint(uwf_error_create("cannot intercept system calls in "
								 "an rr diversion"),
						"That takes Linux 5.11 or later."));
	// No handler runs until a harmless call has been seen to be stopped.
	struct uwf_regs saved = sandbox->regs;
	uwf_regs_set_call(&sandbox->regs, uwf_stub_addr(sandbox, UWF_STUB_CALL), SYS_getuid,
			  (const uint64_t[UWF_CALL_ARGUMENT_COUNT]){0});
	if (resume(sandbox, UWF_SANDBOX_RUN).kind != UWF_HALT_CALL)
		refuse(diversion, "cannot be contained");
	sandbox->regs = saved;
}

struct uwf_error *uwf_diversion_create(struct uwf_rr_session *session, uint64_t stubs_addr,
				       struct uwf_sandbox **sandbox_out)
{
	struct diversion *diversion = uwf_alloc(1, sizeof(*diversion));
	*diversion = (struct diversion){{resume, release, 0, -1, stubs_addr, {0}, NULL},
					.session = session};
	UWF_AUTO(uwf_sandbox_destroyp) struct uwf_sandbox *sandbox = &diversion->sandbox;
	UWF_TRY(uwf_diversion_read_regs(session, &diversion->actual));
	sandbox->regs = diversion->actual;
	uint64_t pc = sandbox->regs.value[UWF_RIP];
	uint8_t code[3];
	REQUEST(diversion, "m%" PRIx64 ",%zx", pc, sizeof(code));
	if (!uwf_hex_decode(reply(diversion), sizeof(code), code))
		refuse(diversion, "has no code at the handler");
	// Reading the siginfo is how gdb announces a call, for which rr starts a diversion.
	REQUEST(diversion, "qXfer:siginfo:read::0,80");
	REQUEST(diversion, "X%" PRIx64 ",3:\x0f\x05%c", pc, HLT);
	if (strcmp(reply(diversion), "OK") != 0)
		refuse(diversion, "did not start");
	find_process(diversion, pc);
	uwf_sandbox_open_memory(sandbox);
	uwf_sandbox_write(sandbox, pc, code, sizeof(code));
	uwf_sandbox_install_stubs(sandbox);
	contain(diversion);
	UWF_TRY(UWF_TAKE(sandbox->err));
	*sandbox_out = UWF_TAKE(sandbox);
	return NULL;
}
