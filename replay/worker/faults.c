#include "replay/worker/faults.h"

#include "base/random.h"
#include "core/runtime/pages.h"
#include "core/view.h"
#include "replay/worker/current.h"
#include "replay/worker/host.h"
#include "replay/worker/memory/space.h"
#include "replay/worker/memory/stack.h"
#include "replay/worker/sites.h"

#include <errno.h>
#include <string.h>

enum { SIGNAL_STACK_SIZE = 256 << 10 };

static const int watched[] = {SIGSEGV, SIGBUS,	SIGILL, SIGFPE,
			      SIGABRT, SIGTRAP, SIGSYS, UWF_HANG_SIGNAL};

static uint64_t signal_stack_addr;
static bool (*take_trap)(const siginfo_t *info, void *context);

/** What the target believes it has set. */
static struct {
	struct sigaction actions[UWF_COUNT(watched)], settled_actions[UWF_COUNT(watched)];
	bool changed;
	sigset_t mask;
	uint64_t unmended_key;
} target;

/** A fault there is one in the target's own fault handler. */
static bool is_on_signal_stack(uint64_t sp)
{
	return uwf_range_has((struct uwf_range){signal_stack_addr, SIGNAL_STACK_SIZE}, sp);
}

/** Whether @addr is in a page of a module's image that was not kept. Notes the gap if so. */
static bool is_missing_from_image(uint64_t addr)
{
	const struct uwf_layout *layout = uwf_current.view.layout;
	for (uint32_t i = 0; i < layout->placement_count; i++) {
		const struct uwf_module *module = layout->placements[i].module;
		uint64_t off = addr - (uint64_t)module->image;
		if (off >= uwf_page_ceil(module->size) || uwf_module_find_extent(module, off))
			continue;
		if (!uwf_current.seen.gap.found)
			uwf_current.seen.gap = (struct uwf_gap){true, 0, i, off};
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

static struct sigaction *action_of(int signal)
{
	for (size_t i = 0; i < UWF_COUNT(watched); i++)
		if (watched[i] == signal)
			return &target.actions[i];
	return NULL;
}

/** Returns whether the target's own handler has dealt with the fault. It may not return. */
static bool offer_to_target(int signal, siginfo_t *info, void *context)
{
	struct sigaction *own = action_of(signal), action = *own;
	struct uwf_frame before = uwf_host_interrupted(context);
	uint64_t key = uwf_mix(before.pc, (uint64_t)info->si_addr);
	// A handler that changed nothing gets one more chance, since it may have mended a mapping.
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
	    uwf_faults_target_blocks(signal) || key == target.unmended_key || signal == SIGABRT ||
	    is_on_signal_stack(before.sp))
		return false;
	if ((unsigned)action.sa_flags & SA_RESETHAND) {
		*own = (struct sigaction){.sa_handler = SIG_DFL};
		target.changed = true;
	}
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(signal, info, context);
	else
		action.sa_handler(signal);
	target.unmended_key = uwf_host_interrupted(context).pc == before.pc ? key : 0;
	return true;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	if (signal == SIGTRAP && take_trap && take_trap(info, context))
		return;
	if (signal == SIGTRAP && uwf_sites_take_trap()) {
		uwf_host_pass_trap(context);
		return;
	}
	if (!uwf_current.armed) {
		// A sanitizer has made its report, or the walk of a failed target's stack has
		// failed too.
		if (uwf_current.seen.abandoned && uwf_current.entry_sp)
			uwf_current_leave();
		sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
		raise(signal);
		return;
	}
	struct uwf_frame at = uwf_host_interrupted(context);
	bool has_addr = uwf_fault_of(info).has_addr;
	uint64_t addr = has_addr ? uwf_host_fault_addr(info, context) : 0;
	if (has_addr)
		uwf_stack_check_fault(addr, at);
	if (addr & uwf_host_unknown_bits() && is_recorded_code(addr & ~uwf_host_unknown_bits()))
		uwf_current_abandon(UWF_RUN_UNTESTABLE,
				    "the case has signed return addresses, and this CPU has no "
				    "pointer authentication",
				    at.pc, at.sp, true);
	if (has_addr && addr == at.pc && is_recorded_code(addr))
		uwf_current_abandon(UWF_RUN_UNTESTABLE,
				    "it called the recorded program's code, which is never run",
				    at.pc, at.sp, true);
	int saved_errno = errno;
	if (has_addr && uwf_current.native && uwf_space_fault_in(&uwf_current.view, addr, false)) {
		errno = saved_errno;
		return;
	}
	if (has_addr && is_missing(addr))
		uwf_current_abandon(UWF_RUN_UNTESTABLE, NULL, at.pc, at.sp, true);
	struct uwf_fault fault = {(uint32_t)signal, info->si_code, has_addr, addr};
	struct uwf_fault recorded = fault;
	if (has_addr && uwf_current.native)
		uwf_page_correct_fault(uwf_page_flags(&uwf_current.view, addr, at.sp), &recorded);
	// Telling whose page it is takes a system call, which most faults can do without.
	if ((recorded.signal != fault.signal || recorded.code != fault.code) &&
	    !uwf_space_is_own(addr))
		fault = recorded;
	info->si_signo = (int)fault.signal;
	info->si_code = fault.code;
	if (offer_to_target(info->si_signo, info, context))
		return;
	uwf_current.seen.fault = fault;
	uwf_current_abandon(UWF_RUN_DIED, NULL, at.pc, at.sp, true);
}

static void on_watchdog(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	struct uwf_frame at = uwf_host_interrupted(context);
	if (uwf_current.armed && uwf_current.control->hung_beat == uwf_current.control->beat)
		uwf_current_time_out(at.pc, at.sp);
}

void uwf_faults_install(void)
{
	stack_t stack = {.ss_sp = uwf_alloc_pages(SIGNAL_STACK_SIZE), .ss_size = SIGNAL_STACK_SIZE};
	sigaltstack(&stack, NULL);
	signal_stack_addr = (uint64_t)stack.ss_sp;
	// With nothing blocked in the handlers, leaving one by siglongjmp() needs no system call.
	struct sigaction action = {.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
	for (size_t i = 0; i < UWF_COUNT(watched); i++) {
		action.sa_sigaction = watched[i] == UWF_HANG_SIGNAL ? on_watchdog : on_fault;
		sigaction(watched[i], &action, &target.actions[i]);
	}
	target.changed = true;
	sigemptyset(&target.mask);
	sigprocmask(SIG_SETMASK, &target.mask, NULL);
}

void uwf_faults_intercept_traps(bool (*take)(const siginfo_t *info, void *context))
{
	take_trap = take;
}

void uwf_faults_begin(void)
{
	if (target.changed)
		memcpy(target.settled_actions, target.actions, sizeof(target.actions));
	target.changed = false;
	target.unmended_key = 0;
	sigemptyset(&target.mask);
}

void uwf_faults_end(void)
{
	if (target.changed)
		memcpy(target.actions, target.settled_actions, sizeof(target.actions));
	target.changed = false;
}

bool uwf_faults_target_blocks(int signal)
{
	return sigismember(&target.mask, signal) == 1;
}

static int noted_sigaction(int signal, const struct sigaction *action, struct sigaction *old_out)
{
	struct sigaction *own = action_of(signal);
	if (!own)
		return sigaction(signal, action, old_out);
	struct sigaction old = *own;
	if (action)
		*own = *action;
	target.changed = true;
	if (old_out)
		*old_out = old;
	return 0;
}

static sighandler_t noted_signal(int signal, sighandler_t handler)
{
	struct sigaction old = {.sa_handler = SIG_ERR};
	noted_sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
			&old);
	return old.sa_handler;
}

static int noted_sigprocmask(int how, const sigset_t *set, sigset_t *old_out)
{
	// The kernel reads and writes only this much of a set.
	uint64_t mask, given = 0;
	memcpy(&mask, &target.mask, sizeof(mask));
	if (set)
		memcpy(&given, set, sizeof(given));
	if (old_out)
		memcpy(old_out, &mask, sizeof(mask));
	if (set)
		mask = how == SIG_BLOCK ? mask | given : how == SIG_UNBLOCK ? mask & ~given : given;
	memcpy(&target.mask, &mask, sizeof(mask));
	return 0;
}

static int noted_sigaltstack(const stack_t *stack, stack_t *old_out)
{
	(void)stack;
	return sigaltstack(NULL, old_out);
}

const struct uwf_hook uwf_signal_hooks[] = {
	{"sigaction", noted_sigaction},
	{"signal", noted_signal},
	{"__sysv_signal", noted_signal},
	{"sigprocmask", noted_sigprocmask},
	{"pthread_sigmask", noted_sigprocmask},
	{"sigaltstack", noted_sigaltstack},
	{0},
};
