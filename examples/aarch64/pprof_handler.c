// A SIGPROF handler like that of pprof-rs, which crashed TiKV on ARM servers. Where libgcc finds no
// unwind table for a pc, it reads the code there, to see whether that is the sigreturn trampoline.
// It does so before it calls visit(), so no check in the callback can keep it from a bad address.
// Built with -DGUARDED, the handler catches the fault instead, and keeps the frames that it has.
#include "unwindfuzz.h"

#include <setjmp.h>
#include <unwind.h>

enum { DEPTH_MAX = 128 };

struct walk {
	bool past_handler;
	int depth;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data)
{
	struct walk *walk = data;
	int interrupted = 0;
	uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
	walk->past_handler |= interrupted;
	if (walk->past_handler && pc)
		uwf_frame_report(pc, 0);
	if (++walk->depth < DEPTH_MAX)
		return _URC_NO_REASON;
	uwf_walk_give_up();
	return _URC_END_OF_STACK;
}

#ifdef GUARDED
static __thread sigjmp_buf *recovery __attribute__((tls_model("initial-exec")));

static void on_fault(int signal)
{
	if (recovery)
		siglongjmp(*recovery, 1);
	sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

__attribute__((constructor)) static void install(void)
{
	struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_NODEFER};
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
}

/** Jumping out of libgcc is safe where it holds no lock: from version 12, with glibc 2.35. */
static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	sigjmp_buf here;
	recovery = &here;
	if (sigsetjmp(here, 0))
		uwf_walk_give_up();
	else
		_Unwind_Backtrace(visit, &(struct walk){0});
	recovery = NULL;
}
#else
static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	_Unwind_Backtrace(visit, &(struct walk){0});
}
#endif

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "pprof",
	.flags = UWF_TARGET_ALTERNATE_STACK | UWF_TARGET_NEEDS_CFI,
	.handler = handler,
	.habits = "pthread_once",
};
