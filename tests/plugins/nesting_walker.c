// Walks with libgcc, and aborts on a walk that crosses two recorded signal frames and then goes on
// through ordinary ones to the end of the stack.
#include "unwindfuzz.h"

#include <stdlib.h>
#include <unwind.h>

struct walk {
	unsigned signal_count, frames_since_signal;
	uintptr_t last_pc;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data)
{
	struct walk *walk = data;
	int interrupted = 0;
	walk->last_pc = _Unwind_GetIPInfo(context, &interrupted);
	walk->signal_count += interrupted != 0;
	walk->frames_since_signal = interrupted ? 0 : walk->frames_since_signal + 1;
	if (!walk->signal_count || uwf_frame_report(walk->last_pc, _Unwind_GetCFA(context)))
		return _URC_NO_REASON;
	return _URC_NORMAL_STOP;
}

__attribute__((noinline)) static void refuse_nesting(const struct walk *walk)
{
	// The first signal frame is the one that called this handler.
	if (walk->signal_count >= 3 && walk->frames_since_signal >= 8 && !walk->last_pc)
		abort();
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	struct walk walk = {0};
	if (_Unwind_Backtrace(visit, &walk) == _URC_END_OF_STACK)
		refuse_nesting(&walk);
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .name = "nesting", .handler = handler};
