// The system's libgcc, called from a signal handler as backtrace() and pprof-rs call it.
#include "unwindfuzz.h"

#include <unwind.h>

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data)
{
	bool *past_handler = data;
	int interrupted = 0;
	uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
	// The outermost function's caller comes as a last frame with pc 0.
	if (*past_handler ? pc != 0 : interrupted)
		uwf_frame_report(pc, _Unwind_GetCFA(context));
	*past_handler |= interrupted;
	return _URC_NO_REASON;
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	bool past_handler = false;
	_Unwind_Backtrace(visit, &past_handler);
}

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "libgcc",
	.library = "libgcc_s.so.1",
	.flags = UWF_TARGET_STATELESS | UWF_TARGET_ALTERNATE_STACK | UWF_TARGET_NEEDS_CFI,
	.handler = handler,
	.habits = "locks",
};
