#include "replay/in_place/copy/breakpoints.h"

#include "core/arch/arch_x86_64.h"

#include <signal.h>

// It faults as the `hlt` of a trap does, and neither can be taken for the other.
#define CLI "\xfa"

void uwf_run_prepare_breakpoints(struct uwf_handler_run *run)
{
	struct uwf_breakpoints *breakpoints = run->limits->breakpoints;
	struct uwf_covered_process *process = &run->copy->covered;
	process->memory_fd = run->sandbox->memory_fd;
	process->layout = run->copy->snapshot->layout;
	process->breakpoint = CLI;
	process->stepped_addr = 0;
	run->copy->has_new_code = false;
	if (breakpoints && run->exact)
		breakpoints->lift(breakpoints, process);
	else if (breakpoints)
		breakpoints->plant(breakpoints, process, run->copy->entry.handler_addr);
}

bool uwf_run_follows_jump(struct uwf_handler_run *run)
{
	struct uwf_breakpoints *breakpoints = run->limits->breakpoints;
	struct uwf_covered_process *process = &run->copy->covered;
	if (run->copy->has_new_code)
		breakpoints->plant(breakpoints, process, 0);
	run->copy->has_new_code = false;
	if (process->stepped_addr != uwf_run_reg(run, UWF_RIP))
		process->stepped_addr = 0;
	return process->stepped_addr;
}

/** Reading its frames puts a stub between _Unwind_Backtrace() and the function that it calls. */
static void plant_callback(struct uwf_handler_run *run)
{
	struct uwf_breakpoints *breakpoints = run->limits->breakpoints;
	if (UWF_FIND(walker, run->copy->walkers.items, UWF_WALKERS_MAX,
		     walker->kind == UWF_WALKER_UNWIND_BACKTRACE &&
			     walker->addr == uwf_run_reg(run, UWF_RIP)))
		breakpoints->plant(breakpoints, &run->copy->covered, uwf_run_reg(run, UWF_RDI));
}

bool uwf_run_take_breakpoint(struct uwf_handler_run *run, struct uwf_halt halt)
{
	struct uwf_breakpoints *breakpoints = run->limits->breakpoints;
	struct uwf_copy *copy = run->copy;
	if (!breakpoints || run->exact)
		return false;
	if (halt.kind == UWF_HALT_STEPPED && copy->covered.stepped_addr)
		breakpoints->follow(breakpoints, &copy->covered, &run->sandbox->regs);
	if (halt.kind != UWF_HALT_FAULT || halt.fault.signal != SIGSEGV)
		return false;
	// An empty sandbox is about to get this page, as the module has it.
	if (copy->pages.on_demand && halt.fault.has_addr &&
	    uwf_pages_flags(&copy->pages, halt.fault.addr) & UWF_MAP_EXEC) {
		copy->covered.is_planted = false;
		run->copy->has_new_code = true;
	}
	if (halt.fault.has_addr)
		return false;
	if (breakpoints->hit(breakpoints, &copy->covered, &run->sandbox->regs) == UWF_HIT_NONE) {
		plant_callback(run);
		return false;
	}
	// The kernel charges the handler for each halt. A hang runs out of new blocks.
	run->busy_microseconds = 0;
	return true;
}
