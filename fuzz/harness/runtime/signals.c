#include "fuzz/harness/runtime/signals.h"

#include "replay/worker/channel.h"
#include "replay/worker/current.h"
#include "replay/worker/host.h"

typedef int installer(int signal, const struct sigaction *action, struct sigaction *old_out);

/** An instruction raises the first REPEATING_COUNT of these again when it is resumed. */
static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
enum { REPEATING_COUNT = 4 };

static struct sigaction set_aside[UWF_COUNT(fatal)];

static struct {
	struct uwf_fault fault;
	uint64_t pc;
	void (*worker_handler)(int signal, siginfo_t *info, void *context);
} awaited;

int uwf_harness_sigaction(int signal, const struct sigaction *action, struct sigaction *old_out)
{
	static installer *install;
	if (!install)
		install = uwf_libc_symbol("sigaction");
	return install(signal, action, old_out);
}

void uwf_harness_swap_handlers(void)
{
	for (size_t i = 0; i < UWF_COUNT(fatal); i++) {
		struct sigaction action = set_aside[i];
		action.sa_flags |= SA_ONSTACK;
		uwf_harness_sigaction(fatal[i], &action, &set_aside[i]);
	}
}

void uwf_harness_move_other_handlers(void)
{
	static const int others[] = {SIGALRM, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
	for (size_t i = 0; i < UWF_COUNT(others); i++) {
		struct sigaction action;
		uwf_harness_sigaction(others[i], NULL, &action);
		action.sa_flags |= SA_ONSTACK | SA_RESTART;
		uwf_harness_sigaction(others[i], &action, NULL);
	}
}

static bool is_awaited(const siginfo_t *info, uint64_t pc)
{
	uint64_t addr = (uint64_t)info->si_addr;
	// An instruction that is sent to a wild address is in no library, so only the fault has it.
	return uwf_current.armed && info->si_code > 0 && info->si_code == awaited.fault.code &&
	       (awaited.fault.has_addr
			? addr == awaited.fault.addr && (pc == awaited.pc || pc == addr)
			: pc == awaited.pc);
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	if (!is_awaited(info, uwf_host_interrupted(context).pc)) {
		awaited.worker_handler(signal, info, context);
		return;
	}
	uwf_current.armed = uwf_current.handling = false;
	uwf_current.control->limit_ms = 0;
	// The report's own walk must not go on into the case, which may be anything.
	uwf_host_end_walks_at(uwf_current.entry_sp);
	uwf_harness_swap_handlers();
}

void uwf_harness_pass_on_crash(const struct uwf_fault *fault, uint64_t pc)
{
	for (size_t i = 0; i < REPEATING_COUNT; i++) {
		if (fatal[i] != (int)fault->signal)
			continue;
		struct sigaction action;
		uwf_harness_sigaction(fatal[i], NULL, &action);
		awaited.fault = *fault;
		awaited.pc = pc;
		awaited.worker_handler = action.sa_sigaction;
		action.sa_sigaction = on_fault;
		uwf_harness_sigaction(fatal[i], &action, NULL);
	}
}
