// Runs the program's handlers for signals that come during a run. One for a fault may well recover.

#include "base/random.h"
#include "core/arch/arch_x86_64.h"
#include "replay/in_place/copy/run.h"
#include "replay/in_place/copy/surroundings.h"

#include <signal.h>

// A handler that changed nothing gets one more chance.
enum { REPEATS_MAX = 2, FAULT_STACK_MAX_SIZE = 8 << 20, TRAP_GENERAL = 13, TRAP_PAGE = 14 };

/** The handler's own state. It points to @vectors, of UWF_XSAVE_YMM_END bytes. */
static struct uwf_signal_frame save_context(const struct uwf_handler_run *run, uint8_t *vectors)
{
	uwf_sandbox_save_vectors(run->sandbox, vectors);
	struct uwf_signal_frame context = {.regs = run->sandbox->regs,
					   .signal_stack = run->signal_stack,
					   .xstate = uwf_reader_over(vectors, UWF_XSAVE_YMM_END)};
	context.regs.value[UWF_CS] = run->copy->start.regs.value[UWF_CS];
	context.regs.value[UWF_SS] = run->copy->start.regs.value[UWF_SS];
	return context;
}

static void start_handler(struct uwf_handler_run *run, const struct uwf_handler_start *start)
{
	run->delivery_count++;
	uwf_handler_start_enter(start, run->sandbox);
}

static void describe(const struct uwf_handler_run *run, struct uwf_fault fault,
		     struct uwf_signal_frame *context, siginfo_t *info)
{
	*info = (siginfo_t){.si_signo = (int)fault.signal, .si_code = fault.code};
	bool is_of_code = fault.signal == SIGILL || fault.signal == SIGFPE;
	info->si_addr = (void *)(is_of_code ? uwf_run_reg(run, UWF_RIP) : fault.addr);
	context->regs.value[UWF_TRAPNO] = fault.has_addr ? TRAP_PAGE : TRAP_GENERAL;
	context->regs.value[UWF_CR2] = fault.addr;
}

static void enter(struct uwf_handler_run *run, struct uwf_fault fault, struct uwf_action action)
{
	uint8_t vectors[UWF_XSAVE_YMM_END];
	struct uwf_signal_frame context = save_context(run, vectors);
	siginfo_t info;
	describe(run, fault, &context, &info);
	uint64_t sp = uwf_run_reg(run, UWF_RSP);
	bool switches = action.flags & SA_ONSTACK && run->signal_stack.size &&
			!uwf_range_has(run->signal_stack, sp);
	UWF_AUTO(uwf_handler_start_deinit) struct uwf_handler_start start = {0};
	uwf_handler_start_build(&start, &context,
				switches ? uwf_range_end(run->signal_stack)
					 : sp - uwf_arch_x86_64.red_zone_size,
				&action, &info, run->mask);
	if (uwf_pages_write(&run->copy->pages, start.frame_addr, start.frame.data, start.frame.size,
			    !switches) == UWF_MEM_UNMAPPED) {
		uwf_run_crash(run, fault);
		return;
	}
	if (!run->fault_incident.happened) {
		uwf_run_note(run, &run->fault_incident);
		run->fault = fault;
		uint64_t end = start.frame_addr + UWF_WORD_SIZE + 1;
		run->fault_stack =
			uwf_range_between(switches ? run->signal_stack.start
						   : end - uwf_min(end, FAULT_STACK_MAX_SIZE),
					  end);
	}
	run->mask |= action.mask | (action.flags & SA_NODEFER ? 0 : uwf_signal_bit(fault.signal));
	start_handler(run, &start);
}

void uwf_run_reenter(struct uwf_handler_run *run)
{
	struct uwf_copy *copy = run->copy;
	const struct uwf_handler_start *outer = &copy->start;
	uint8_t vectors[UWF_XSAVE_YMM_END];
	struct uwf_signal_frame context = save_context(run, vectors);
	// The kernel's frame would be as large as the first, with state that is stashed here.
	size_t size = uwf_x86_64_signal_frame_size(&context);
	uint64_t top = uwf_run_reg(run, UWF_RSP) - uwf_arch_x86_64.red_zone_size -
		       (outer->frame.size - uwf_min(outer->frame.size, size));
	UWF_AUTO(uwf_handler_start_deinit) struct uwf_handler_start start = {0};
	uwf_handler_start_build(
		&start, &context, top,
		&(struct uwf_action){copy->entry.handler_addr, 0, copy->entry.restorer_addr, 0},
		outer->frame.data + UWF_X86_64_FRAME_SIGINFO, run->mask);
	if (outer->frame_addr - start.frame_addr > outer->free_size - UWF_LEAST_ROOM_SIZE ||
	    uwf_pages_write(&copy->pages, start.frame_addr, start.frame.data, start.frame.size,
			    true) != UWF_MEM_PRESENT)
		return;
	uwf_sandbox_stash_vectors(run->sandbox);
	run->nested_frame_addr = start.frame_addr;
	run->mask |= copy->entry.mask;
	start_handler(run, &start);
}

void uwf_run_deliver_fault(struct uwf_handler_run *run, struct uwf_fault fault)
{
	size_t index = uwf_fault_signal_index(fault.signal);
	struct uwf_action action =
		index < UWF_FAULT_SIGNAL_COUNT ? run->fault_actions[index] : (struct uwf_action){0};
	uint64_t key = fault.addr;
	for (unsigned reg = 0; reg <= UWF_RIP; reg++)
		key = uwf_mix(key, uwf_run_reg(run, reg));
	run->repeat_count = key == run->last_fault_key ? run->repeat_count + 1 : 0;
	run->last_fault_key = key;
	if (uwf_surroundings_are_needed(run, fault)) {
		uwf_run_end(run, UWF_RUN_UNTESTABLE,
			    "it is itself a user of the library that is gone");
	} else if (action.handler_addr <= (uint64_t)SIG_IGN ||
		   run->mask & uwf_signal_bit(fault.signal) || run->repeat_count >= REPEATS_MAX) {
		uwf_run_crash(run, fault);
	} else if (action.handler_addr == UWF_HANDLER_UNKNOWN) {
		uwf_run_end(run, UWF_RUN_UNTESTABLE,
			    "it faulted, and the program's handler for that was not found");
	} else {
		if (action.flags & SA_RESETHAND)
			run->fault_actions[index] = (struct uwf_action){0};
		enter(run, fault, action);
	}
}

void uwf_run_return(struct uwf_handler_run *run)
{
	struct uwf_sandbox *sandbox = run->sandbox;
	uint64_t addr = uwf_run_reg(run, UWF_RSP) - UWF_WORD_SIZE;
	if (addr == run->copy->start.frame_addr) {
		run->over = true;
		return;
	}
	uint8_t bytes[UWF_X86_64_FRAME_SIZE + UWF_XSAVE_YMM_END];
	if (!run->delivery_count ||
	    uwf_pages_read(&run->copy->pages, addr, bytes, sizeof(bytes)) != UWF_MEM_PRESENT) {
		uwf_run_give_up(run, UWF_RUN_UNTESTABLE, "it returned through a frame of its own");
		return;
	}
	struct uwf_signal_frame frame;
	uwf_arch_x86_64.read_signal_frame(uwf_reader_over(bytes, sizeof(bytes)), &frame);
	if (addr == run->nested_frame_addr)
		uwf_sandbox_unstash_vectors(sandbox);
	uwf_sandbox_load_vectors(sandbox, bytes + UWF_X86_64_FRAME_SIZE);
	for (unsigned reg = 0; reg <= UWF_EFLAGS; reg++)
		sandbox->regs.value[reg] = frame.regs.value[reg];
	run->mask = uwf_le_load(bytes + UWF_FRAME_MASK_OFF, UWF_WORD_SIZE);
}
