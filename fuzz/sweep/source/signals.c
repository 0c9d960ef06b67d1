#include "fuzz/sweep/source/signals.h"

#include "base/file.h"
#include "process/proc.h"

#include <fcntl.h>
#include <sys/syscall.h>

#define HANDLER_DEFAULT 0
#define HANDLER_IGNORE 1

/** The address of a system call instruction that never gets a breakpoint's bytes, or 0. */
static uint64_t find_syscall(const struct uwf_space *space)
{
	const struct uwf_arch *arch = uwf_arch_host();
	UWF_EACH(region, space->regions, space->region_count) {
		uint64_t offset = region->range.start - region->bias;
		struct uwf_reader code = uwf_swept_module_code(region->module, offset);
		size_t size = uwf_min(code.size, region->range.size);
		for (size_t i = 0; i + arch->syscall_size <= size; i += arch->breakpoint_size) {
			const uint16_t *marks = uwf_marks_at(region->module, offset + i);
			if (memcmp(code.data + i, arch->syscall, arch->syscall_size) == 0 &&
			    !((marks[0] | marks[1]) & UWF_MARK_WAS_PLANTED))
				return region->range.start + i;
		}
	}
	return 0;
}

/** System calls in a thread, with a few bytes below its red zone on loan. */
struct injection {
	struct uwf_tracee thread;
	pid_t pid;
	int memory_fd;
	uint64_t scratch_addr;
	struct uwf_action saved;
};

static bool begin_calls(struct injection *calls, const struct uwf_thread_signals *signals)
{
	const struct uwf_arch *arch = uwf_arch_host();
	uint64_t syscall_addr = find_syscall(signals->space);
	struct uwf_regs regs;
	if (!syscall_addr || !uwf_ptrace_read_regs(signals->tid, &regs))
		return false;
	calls->pid = signals->pid;
	calls->memory_fd = uwf_proc_open(signals->tid, "mem", O_RDWR);
	calls->scratch_addr = regs.value[arch->sp_reg] - arch->red_zone_size - sizeof(calls->saved);
	if (uwf_fd_read_at(calls->memory_fd, &calls->saved, sizeof(calls->saved),
			   calls->scratch_addr) &&
	    uwf_tracee_init(&calls->thread, signals->tid, syscall_addr))
		return true;
	uwf_fd_close(&calls->memory_fd);
	return false;
}

static void end_calls(struct injection *calls)
{
	uwf_fd_write_at(calls->memory_fd, &calls->saved, sizeof(calls->saved), calls->scratch_addr);
	uwf_fd_close(&calls->memory_fd);
	uwf_tracee_restore(&calls->thread, calls->pid);
}

static struct uwf_range range_of_stack(const stack_t *stack)
{
	return stack->ss_flags & SS_DISABLE
		       ? (struct uwf_range){0}
		       : (struct uwf_range){(uint64_t)stack->ss_sp, stack->ss_size};
}

void uwf_signals_read_mask(struct uwf_thread_signals *signals)
{
	uwf_ptrace_read_mask(signals->tid, &signals->mask);
	signals->is_stale = signals->owes_trap_block = false;
}

void uwf_signals_reset(struct uwf_thread_signals *signals)
{
	*signals->process = (struct uwf_process_signals){0};
	if (uwf_proc_status_number(signals->tid, "SigIgn", 16) & uwf_signal_bit(SIGTRAP))
		signals->process->actions[SIGTRAP].handler_addr = HANDLER_IGNORE;
}

void uwf_signals_ask(struct uwf_thread_signals *signals, uint32_t handled_signal, bool asks_actions)
{
	uint64_t wanted = uwf_signal_bit(SIGTRAP);
	for (size_t i = 0; handled_signal && i < UWF_FAULT_SIGNAL_COUNT; i++)
		wanted |= uwf_signal_bit((uint64_t)uwf_fault_signals[i]) |
			  uwf_signal_bit(handled_signal);
	wanted &= asks_actions ? uwf_proc_status_number(signals->tid, "SigCgt", 16) : 0;
	struct injection calls;
	if ((!wanted && !handled_signal) || !begin_calls(&calls, signals))
		return;
	uint64_t addr = calls.scratch_addr;
	for (uint64_t signal = 1; signal <= UWF_SIGNAL_MAX; signal++)
		if (wanted & uwf_signal_bit(signal) &&
		    UWF_TRACEE_CALL(&calls.thread, SYS_rt_sigaction, signal, 0, addr,
				    sizeof(wanted)) == 0)
			uwf_fd_read_at(calls.memory_fd, &signals->process->actions[signal],
				       sizeof(struct uwf_action), addr);
	stack_t stack;
	if (handled_signal && UWF_TRACEE_CALL(&calls.thread, SYS_sigaltstack, 0, addr) == 0 &&
	    uwf_fd_read_at(calls.memory_fd, &stack, sizeof(stack), addr))
		signals->stack = range_of_stack(&stack);
	end_calls(&calls);
}

void uwf_signals_before_call(const struct uwf_thread_signals *signals,
			     const struct uwf_syscall *call, struct uwf_action *action)
{
	_Static_assert(sizeof(stack_t) <= sizeof(*action), "it holds either input");
	if (call->number == SYS_rt_sigaction && call->arguments[1])
		uwf_thread_read(signals->tid, call->arguments[1], (uint8_t *)action,
				sizeof(*action));
	else if (call->number == SYS_sigaltstack && call->arguments[0])
		uwf_thread_read(signals->tid, call->arguments[0], (uint8_t *)action,
				sizeof(stack_t));
}

bool uwf_signals_after_call(struct uwf_thread_signals *signals, const struct uwf_syscall *call,
			    const struct uwf_action *action)
{
	uint64_t signal = call->arguments[0];
	if (call->number == SYS_rt_sigprocmask || call->number == SYS_rt_sigreturn) {
		uwf_signals_read_mask(signals);
	} else if (call->number == SYS_rt_sigaction && call->arguments[1] && !call->result &&
		   signal <= UWF_SIGNAL_MAX) {
		signals->process->actions[signal] = *action;
		signals->process->owes_trap_action &= signal != SIGTRAP;
	} else if (call->number == SYS_sigaltstack && call->arguments[0] && !call->result) {
		stack_t stack;
		signals->stack = range_of_stack(memcpy(&stack, action, sizeof(stack)));
	} else if (call->number == SYS_timer_create && call->arguments[1] && !call->result) {
		struct sigevent event = {0};
		uwf_thread_read(signals->tid, call->arguments[1], (uint8_t *)&event, sizeof(event));
		if (event.sigev_notify != SIGEV_NONE && event.sigev_signo > 0)
			signals->process->timed_signals |=
				uwf_signal_bit((uint64_t)event.sigev_signo);
	} else {
		return false;
	}
	return true;
}

static void restore_trap_action(struct uwf_thread_signals *signals)
{
	struct injection calls;
	if (!signals->process->owes_trap_action || !begin_calls(&calls, signals))
		return;
	signals->process->owes_trap_action = false;
	if (uwf_fd_write_at(calls.memory_fd, &signals->process->actions[SIGTRAP],
			    sizeof(struct uwf_action), calls.scratch_addr))
		UWF_TRACEE_CALL(&calls.thread, SYS_rt_sigaction, SIGTRAP, calls.scratch_addr, 0,
				sizeof(signals->mask));
	end_calls(&calls);
}

/** The trap has wiped out its own bit. Whoever blocks SIGILL and SIGBUS has blocked everything. */
static void guess_mask(struct uwf_thread_signals *signals)
{
	uint64_t before = signals->mask, trap = uwf_signal_bit(SIGTRAP);
	uint64_t neighbours = uwf_signal_bit(SIGILL) | uwf_signal_bit(SIGBUS);
	uwf_signals_read_mask(signals);
	if ((before & ~trap) == signals->mask)
		signals->mask = before;
	else if ((signals->mask & neighbours) == neighbours)
		signals->mask |= trap;
}

void uwf_signals_after_trap(struct uwf_thread_signals *signals)
{
	if (signals->is_stale)
		guess_mask(signals);
	bool was_blocked = signals->mask & uwf_signal_bit(SIGTRAP) && !signals->owes_trap_block;
	uint64_t handler_addr = signals->process->actions[SIGTRAP].handler_addr;
	signals->owes_trap_block |= was_blocked;
	signals->process->owes_trap_action |=
		handler_addr == HANDLER_IGNORE || (was_blocked && handler_addr != HANDLER_DEFAULT);
	// Each step would drop an ignoring action again.
	if (handler_addr != HANDLER_IGNORE)
		restore_trap_action(signals);
}

void uwf_signals_before_step(struct uwf_thread_signals *signals)
{
	if (signals->mask & uwf_signal_bit(SIGTRAP) && !signals->owes_trap_block)
		signals->owes_trap_block = uwf_ptrace_block_trap(signals->tid, false);
}

void uwf_signals_restore(struct uwf_thread_signals *signals, bool is_at_trap)
{
	if (is_at_trap)
		restore_trap_action(signals);
	if (signals->owes_trap_block)
		uwf_ptrace_block_trap(signals->tid, true);
	signals->owes_trap_block = false;
}

bool uwf_signals_deliver(const struct uwf_thread_signals *signals, uint32_t signal,
			 struct uwf_snapshot *snapshot, struct uwf_handler_entry *entry)
{
	const struct uwf_action *actions = signals->process->actions, *action = &actions[signal];
	if (action->handler_addr <= HANDLER_IGNORE || signals->mask & uwf_signal_bit(signal))
		return false;
	if (!snapshot)
		return true;
	// As from an interval timer, a POSIX timer or tgkill().
	bool is_timer = signal == SIGPROF || signal == SIGVTALRM || signal == SIGALRM;
	siginfo_t info = {.si_signo = (int)signal, .si_code = is_timer ? SI_KERNEL : SI_TKILL};
	info.si_pid = is_timer ? 0 : signals->pid;
	if (signals->process->timed_signals & uwf_signal_bit(signal))
		info = (siginfo_t){.si_signo = (int)signal, .si_code = SI_TIMER};
	memcpy(snapshot->siginfo, &info, UWF_SIGINFO_SIZE);
	snapshot->signal = signal;
	snapshot->has_siginfo = snapshot->knows_signal_stack = true;
	snapshot->signal_stack = signals->stack;
	entry->switches_stack = action->flags & SA_ONSTACK && signals->stack.size &&
				!uwf_range_has(signals->stack, uwf_snapshot_sp(snapshot));
	entry->handler_addr = action->handler_addr;
	entry->restorer_addr = action->restorer_addr;
	entry->interrupted_mask = signals->mask;
	entry->mask = signals->mask | action->mask |
		      (action->flags & SA_NODEFER ? 0 : uwf_signal_bit(signal));
	for (size_t i = 0; i < UWF_FAULT_SIGNAL_COUNT; i++)
		entry->fault_actions[i] = actions[uwf_fault_signals[i]];
	return true;
}
