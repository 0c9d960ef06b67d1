#include "fuzz/harness/signals.h"

#include "replay/worker/current.h"
#include "replay/worker/faults.h"
#include "replay/worker/host.h"

#include <string.h>

typedef int installer(int signal, const struct sigaction *action, struct sigaction *old_out);

/** An instruction raises the first REPEATING_COUNT of these again when it is resumed. */
static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
enum { REPEATING_COUNT = 4 };

static struct sigaction set_aside[UWF_COUNT(fatal)];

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

static void on_crash(int signal)
{
	(void)signal;
	uwf_current.armed = uwf_current.handling = false;
	uwf_current.control->limit_ms = 0;
	// The report's own walk must not go on into the case, which may be anything.
	uwf_host_end_walks_at(uwf_current.entry_sp);
	uwf_harness_swap_handlers();
}

void uwf_harness_pass_on_crash(void)
{
	// The worker offers a real fault, and no other, to what it takes for the target's handler.
	const struct uwf_hook *hook = uwf_signal_hooks;
	while (strcmp(hook->name, "sigaction") != 0)
		hook++;
	installer *install_as_target = hook->replacement;
	for (size_t i = 0; i < REPEATING_COUNT; i++) {
		struct sigaction own;
		install_as_target(fatal[i], NULL, &own);
		if (own.sa_handler == SIG_DFL)
			install_as_target(fatal[i], &(struct sigaction){.sa_handler = on_crash},
					  NULL);
	}
}
