/*
 * rr executes a diversion's system calls, and cannot be asked to stop at them. Syscall user
 * dispatch comes before ptrace in the kernel, so with it a call is a SIGSYS, and rr never sees a
 * call.
 */
#include "replay/in_place/diverted.h"

#include "core/arch_x86_64.h"
#include "core/handler_entry.h"
#include "core/text.h"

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

/** Where gdb's protocol has each register. */
static const uint8_t positions[REG_COUNT] = {0, 3,  2,	1,  4,	5,  6,	7,  8,
					     9, 10, 11, 12, 13, 14, 15, 16, 17};

struct diverted {
	struct uwf_puppet puppet;
	struct uwf_rr_session *session;
	/** What the process's registers really hold. */
	struct uwf_regs actual;
	bool blocks_calls;
	/** The process's CPU time at the last tick, or -1 before the first look in this run. */
	int64_t ticked_microseconds;
};

#define REQUEST(diverted, ...)                                                            \
	do {                                                                              \
		if (!(diverted)->puppet.err)                                              \
			(diverted)->puppet.err =                                          \
				uwf_rr_session_request((diverted)->session, __VA_ARGS__); \
	} while (0)

static const char *reply(struct diverted *diverted)
{
	return diverted->puppet.err ? "" : uwf_bytes_text(&diverted->session->reply);
}

static void refuse(struct diverted *diverted, const char *what)
{
	uwf_puppet_fail(&diverted->puppet,
			uwf_error_hint(uwf_error_create("rr's diversion %s", what),
				       "Use rr 5.6 or later, outside any container of its own."));
}

struct uwf_error *uwf_diverted_read_regs(struct uwf_rr_session *session, struct uwf_regs *regs_out)
{
	UWF_TRY(uwf_rr_session_request(session, "g"));
	uint8_t bytes[UWF_EFLAGS * UWF_WORD_SIZE + 4];
	if (session->reply.size < 2 * sizeof(bytes) ||
	    !uwf_hex_decode(uwf_bytes_text(&session->reply), sizeof(bytes), bytes))
		return uwf_error_hint(uwf_error_create("rr does not give the thread's registers"),
				      "See whether 'rr replay -a' fails too. If so, record again.");
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		uwf_regs_set(regs_out, reg,
			     uwf_le_load(bytes + positions[reg] * UWF_WORD_SIZE,
					 reg == UWF_EFLAGS ? 4 : UWF_WORD_SIZE));
	return NULL;
}

static void set_reg(struct diverted *diverted, unsigned reg, uint64_t value)
{
	char hex[2 * sizeof(value) + 1];
	uwf_hex_encode(&value, reg == UWF_EFLAGS ? 4 : sizeof(value), hex);
	REQUEST(diverted, "P%x=%s", positions[reg], hex);
	diverted->actual.value[reg] = value;
}

/** rr takes one register a request, so several go through memory and a stub where they can. */
static void send_regs(struct diverted *diverted, bool may_jump)
{
	struct uwf_puppet *puppet = &diverted->puppet;
	const uint64_t *wanted = puppet->regs.value;
	size_t count = 0;
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		count += wanted[reg] != diverted->actual.value[reg];
	if (may_jump && count > 1) {
		uwf_puppet_write(puppet, puppet->stubs_addr + UWF_STUBS_DATA + UWF_STUB_BLOCK_OFF,
				 wanted, REG_COUNT * sizeof(*wanted));
		set_reg(diverted, UWF_RIP, uwf_stub_addr(puppet, UWF_STUB_JUMP));
		return;
	}
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		if (wanted[reg] != diverted->actual.value[reg])
			set_reg(diverted, reg, wanted[reg]);
}

/** Returns gdb's number for the signal that stopped the thread. */
static unsigned proceed(struct diverted *diverted, const char *action)
{
	uint8_t signal = 0;
	REQUEST(diverted, "vCont;%s", action);
	if (*reply(diverted) != 'T' || !uwf_hex_decode(reply(diverted) + 1, 1, &signal))
		refuse(diverted, "has ended");
	if (!diverted->puppet.err)
		diverted->puppet.err = uwf_diverted_read_regs(diverted->session, &diverted->actual);
	return signal;
}

static void block_calls(struct diverted *diverted, bool blocks)
{
	struct uwf_puppet *puppet = &diverted->puppet;
	uint8_t selector = blocks ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;
	if (blocks != diverted->blocks_calls &&
	    !uwf_puppet_write(puppet, puppet->stubs_addr + UWF_STUBS_DATA + UWF_STUB_SELECTOR_OFF,
			      &selector, sizeof(selector)))
		refuse(diverted, "cannot be contained");
	diverted->blocks_calls = blocks;
}

/** rr does not listen while a diversion runs, and aborts if a timer's signal meets its own work. */
static void tick(void *context)
{
	struct diverted *diverted = context;
	clockid_t clock;
	struct timespec used;
	if (clock_getcpuclockid(diverted->puppet.pid, &clock) != 0 ||
	    clock_gettime(clock, &used) != 0)
		return;
	int64_t now = used.tv_sec * 1000000 + used.tv_nsec / 1000;
	if (diverted->ticked_microseconds < 0)
		diverted->ticked_microseconds = now;
	if (now - diverted->ticked_microseconds < UWF_TICK_MICROSECONDS)
		return;
	diverted->ticked_microseconds = now;
	kill(diverted->puppet.pid, SIGPROF);
}

/** rr keeps a diversion's siginfo to itself, so the signal is delivered to a stub of ours. */
static struct uwf_fault catch_fault(struct diverted *diverted, unsigned gdb_signal)
{
	char action[8] = "C";
	uwf_hex_encode(&(uint8_t){(uint8_t)gdb_signal}, 1, action + 1);
	for (unsigned signal = proceed(diverted, action); signal == SIGPROF;)
		signal = proceed(diverted, "c");
	siginfo_t info = {0};
	if (!uwf_puppet_read(&diverted->puppet, diverted->actual.value[UWF_RSI], &info,
			     sizeof(info)))
		refuse(diverted, "did not deliver a signal");
	bool has_addr =
		(info.si_signo == SIGSEGV || info.si_signo == SIGBUS) && info.si_code != SI_KERNEL;
	return (struct uwf_fault){(uint32_t)info.si_signo, info.si_code, has_addr,
				  has_addr ? (uint64_t)info.si_addr : 0};
}

static struct uwf_halt resume(struct uwf_puppet *puppet, enum uwf_pace pace)
{
	struct diverted *diverted = (struct diverted *)puppet;
	block_calls(diverted, pace != UWF_PACE_TRUSTED);
	send_regs(diverted, pace != UWF_PACE_STEP);
	diverted->ticked_microseconds = -1;
	diverted->session->on_wait = pace == UWF_PACE_RUN ? tick : NULL;
	diverted->session->wait_context = diverted;
	unsigned signal = proceed(diverted, pace == UWF_PACE_STEP ? "s" : "c");
	diverted->session->on_wait = NULL;
	// A tick that came late for the last run finds the registers half loaded.
	while (signal == SIGPROF && !puppet->err &&
	       diverted->actual.value[UWF_RIP] - uwf_stub_addr(puppet, UWF_STUB_JUMP) <
		       UWF_STUB_SIZE)
		proceed(diverted, "s");
	memcpy(puppet->regs.value, diverted->actual.value, REG_COUNT * sizeof(uint64_t));

	struct uwf_halt halt = {UWF_HALT_FAULT, {signal, SI_KERNEL, false, 0}};
	if (signal == GDB_SIGSYS)
		halt.kind = UWF_HALT_CALL;
	else if (signal == SIGTRAP && pace == UWF_PACE_STEP)
		halt.kind = UWF_HALT_STEPPED;
	else if (signal != SIGSEGV && signal != GDB_SIGBUS && signal != SIGILL && signal != SIGFPE)
		halt.kind = signal == SIGTRAP ? UWF_HALT_FAULT : UWF_HALT_TICK;
	else if (pace != UWF_PACE_TRUSTED)
		halt.fault = catch_fault(diverted, signal);
	if (puppet->err)
		halt.kind = UWF_HALT_LOST;
	return halt;
}

static void release(struct uwf_puppet *puppet)
{
	// rr makes calls of its own as it ends a diversion.
	uwf_error_destroy(UWF_TAKE(puppet->err));
	block_calls((struct diverted *)puppet, false);
}

/** Until there are stubs, the instructions at @pc serve. */
static uint64_t call_at(struct diverted *diverted, uint64_t pc, long number,
			const uint64_t arguments[UWF_CALL_ARGUMENT_COUNT])
{
	uwf_regs_set_call(&diverted->puppet.regs, pc, number, arguments);
	send_regs(diverted, false);
	proceed(diverted, "c");
	return diverted->actual.value[UWF_RAX];
}

/** rr answers getpid() with the recorded id. */
static void find_process(struct diverted *diverted, uint64_t pc)
{
	struct uwf_puppet *puppet = &diverted->puppet;
	uint64_t addr = puppet->stubs_addr, scratch_addr = addr + UWF_STUBS_SCRATCH;
	uint64_t flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
	if (!addr || call_at(diverted, pc, SYS_mmap,
			     (uint64_t[]){addr, UWF_STUBS_SIZE, PROT_READ | PROT_EXEC, flags,
					  UINT64_MAX, 0}) != addr)
		refuse(diverted, "has no room");
	call_at(diverted, pc, SYS_mprotect,
		(uint64_t[]){scratch_addr, UWF_PAGE_SIZE, PROT_READ | PROT_WRITE, 0, 0, 0});
	REQUEST(diverted, "X%" PRIx64 ",a:/proc/self", addr + UWF_STUBS_ARGUMENTS);
	char text[16] = "";
	call_at(diverted, pc, SYS_readlink,
		(uint64_t[]){addr + UWF_STUBS_ARGUMENTS, scratch_addr, sizeof(text) - 1, 0, 0, 0});
	REQUEST(diverted, "m%" PRIx64 ",%zx", scratch_addr, sizeof(text) - 1);
	if (uwf_hex_decode(reply(diverted), sizeof(text) - 1, text))
		puppet->pid = (pid_t)strtol(text, NULL, 10);
	if (puppet->pid <= 0 || !uwf_rr_session_owns(diverted->session, puppet->pid))
		refuse(diverted, "is out of reach");
}

static void contain(struct diverted *diverted)
{
	struct uwf_puppet *puppet = &diverted->puppet;
	uint64_t addr = puppet->stubs_addr, catcher_addr = uwf_stub_addr(puppet, UWF_STUB_CATCH);
	stack_t stack = {(void *)(addr + UWF_STUBS_SIGNAL_STACK), 0,
			 UWF_STUBS_SIZE - UWF_STUBS_SIGNAL_STACK};
	UWF_PUPPET_CALL(puppet, SYS_sigaltstack,
			uwf_puppet_argument(puppet, &stack, sizeof(stack)));
	struct uwf_action action = {catcher_addr,
				    SA_SIGINFO | SA_ONSTACK | SA_NODEFER | ACTION_HAS_RESTORER,
				    catcher_addr, 0};
	uint64_t action_addr = uwf_puppet_argument(puppet, &action, sizeof(action));
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++)
		if (uwf_fault_signals[i] != SIGTRAP)
			UWF_PUPPET_CALL(puppet, SYS_rt_sigaction, (uint64_t)uwf_fault_signals[i],
					action_addr, 0, sizeof(action.mask));
	UWF_PUPPET_CALL(puppet, SYS_arch_prctl, ARCH_SET_CPUID, 1);
	if (UWF_PUPPET_CALL(puppet, SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0,
			    0, addr + UWF_STUBS_DATA + UWF_STUB_SELECTOR_OFF) != 0)
		uwf_puppet_fail(puppet,
				uwf_error_hint(uwf_error_create("cannot intercept system calls in "
								"an rr diversion"),
					       "That takes Linux 5.11 or later."));
	// No handler runs until a harmless call has been seen to be stopped.
	struct uwf_regs saved = puppet->regs;
	uwf_regs_set_call(&puppet->regs, uwf_stub_addr(puppet, UWF_STUB_CALL), SYS_getuid,
			  (const uint64_t[UWF_CALL_ARGUMENT_COUNT]){0});
	if (resume(puppet, UWF_PACE_RUN).kind != UWF_HALT_CALL)
		refuse(diverted, "cannot be contained");
	puppet->regs = saved;
}

struct uwf_error *uwf_diverted_create(struct uwf_rr_session *session, uint64_t stubs_addr,
				      struct uwf_puppet **puppet_out)
{
	struct diverted *diverted = uwf_alloc(1, sizeof(*diverted));
	*diverted = (struct diverted){{resume, release, 0, -1, stubs_addr, {0}, NULL},
				      .session = session};
	UWF_AUTO(uwf_puppet_destroyp) struct uwf_puppet *puppet = &diverted->puppet;
	UWF_TRY(uwf_diverted_read_regs(session, &diverted->actual));
	puppet->regs = diverted->actual;
	uint64_t pc = puppet->regs.value[UWF_RIP];
	uint8_t code[3];
	REQUEST(diverted, "m%" PRIx64 ",%zx", pc, sizeof(code));
	if (!uwf_hex_decode(reply(diverted), sizeof(code), code))
		refuse(diverted, "has no code at the handler");
	// Reading the siginfo is how gdb announces a call, for which rr starts a diversion.
	REQUEST(diverted, "qXfer:siginfo:read::0,80");
	REQUEST(diverted, "X%" PRIx64 ",3:\x0f\x05%c", pc, HLT);
	if (strcmp(reply(diverted), "OK") != 0)
		refuse(diverted, "did not start");
	find_process(diverted, pc);
	uwf_puppet_open_memory(puppet);
	uwf_puppet_write(puppet, pc, code, sizeof(code));
	uwf_puppet_install_stubs(puppet);
	contain(diverted);
	UWF_TRY(UWF_TAKE(puppet->err));
	*puppet_out = UWF_TAKE(puppet);
	return NULL;
}
