#include "replay/worker/faults.h"

#include "core/view.h"
#include "replay/worker/current.h"
#include "replay/worker/host.h"
#include "replay/worker/space.h"

enum { SIGNAL_STACK_SIZE = 256 << 10 };

/** Whether @addr is in a page of a module's image that was not kept. Notes the gap if so. */
static bool is_missing_from_image(uint64_t addr)
{
	const struct uwf_layout *layout = uwf_current.view.layout;
	for (uint32_t i = 0; i < layout->placement_count; i++) {
		const struct uwf_module *module = layout->placements[i].module;
		uint64_t off = addr - (uint64_t)module->image;
		if (off >= uwf_page_ceil(module->size) || uwf_module_find_extent(module, off))
			continue;
		if (!uwf_current.outcome.gap.found)
			uwf_current.outcome.gap = (struct uwf_gap){true, 0, i, off};
		return true;
	}
	return false;
}

/** Whether the recorded process would have been spared a fault at @addr. Notes the gap if so. */
static bool is_missing(uint64_t addr)
{
	if (!uwf_current.native || uwf_space_find(addr) ||
	    !uwf_view_is_mapped(&uwf_current.view, addr))
		return is_missing_from_image(addr);
	uwf_view_note_gap(&uwf_current.view, addr);
	return true;
}

static bool is_recorded_code(uint64_t addr)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(uwf_current.view.layout, addr);
	return uwf_current.native && mapping && mapping->flags & UWF_MAP_EXEC;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	if (!uwf_current.armed) {
		// The walk of a failed target's stack has failed too. Anything else is our own
		// fault.
		if (uwf_current.control->limit_ms && uwf_current.outcome.abandoned)
			siglongjmp(uwf_current.exit, 1);
		sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
		raise(signal);
		return;
	}
	struct uwf_frame at = uwf_host_interrupted(context);
	uint64_t addr = (uint64_t)info->si_addr;
	bool has_addr = (signal == SIGSEGV || signal == SIGBUS) && info->si_code > 0 &&
			info->si_code != SI_KERNEL;
	if (has_addr && addr == at.pc && is_recorded_code(addr))
		uwf_current_abandon(UWF_VERDICT_INCOMPLETE,
				    "it called the recorded program's code, which is never run",
				    at.pc, at.sp, true);
	if (has_addr && uwf_current.native && uwf_space_fault_in(&uwf_current.view, addr, false))
		return;
	if (has_addr && is_missing(addr))
		uwf_current_abandon(UWF_VERDICT_INCOMPLETE, NULL, at.pc, at.sp, true);
	uwf_current.outcome.fault =
		(struct uwf_fault){(uint32_t)signal, info->si_code, has_addr, has_addr ? addr : 0};
	uwf_current_abandon(UWF_VERDICT_CRASH, NULL, at.pc, at.sp, true);
}

static void on_watchdog(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	struct uwf_frame at = uwf_host_interrupted(context);
	if (uwf_current.armed && uwf_current.control->hung_beat == uwf_current.control->beat)
		uwf_current_abandon(UWF_VERDICT_HANG, "it did not return in time", at.pc, at.sp,
				    true);
}

void uwf_faults_install(void)
{
	static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
	stack_t stack = {.ss_sp = uwf_alloc_pages(SIGNAL_STACK_SIZE), .ss_size = SIGNAL_STACK_SIZE};
	sigaltstack(&stack, NULL);
	// With nothing blocked in the handlers, leaving one by siglongjmp() needs no system call.
	struct sigaction action = {.sa_sigaction = on_fault,
				   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
	for (size_t i = 0; i < UWF_COUNT(fatal); i++)
		sigaction(fatal[i], &action, NULL);
	action.sa_sigaction = on_watchdog;
	sigaction(UWF_HANG_SIGNAL, &action, NULL);
}
