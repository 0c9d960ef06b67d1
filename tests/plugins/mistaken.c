// Signal handlers that each make one mistake on a stack whose tables are right.
#include "unwindfuzz.h"

#include <stdlib.h>
#include <ucontext.h>
#include <unwind.h>

#define HANDLER(name)                                                  \
	static void name##_on(greg_t *regs);                           \
	void name(int signal, siginfo_t *info, void *context)          \
	{                                                              \
		(void)signal, (void)info;                              \
		name##_on(((ucontext_t *)context)->uc_mcontext.gregs); \
	}                                                              \
	static void name##_on(__attribute__((unused)) greg_t *regs)

static volatile uint64_t sink;

struct walk {
	/** Added to the pc of the interrupted frame, and of each caller. */
	uint64_t first_error, caller_error;
	size_t count;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data)
{
	struct walk *walk = data;
	int interrupted = 0;
	uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
	if (walk->count ? pc != 0 : interrupted)
		uwf_frame_report(pc + (walk->count++ ? walk->caller_error : walk->first_error),
				 _Unwind_GetCFA(context));
	return _URC_NO_REASON;
}

/** Reports the interrupted frame, and then @period others in turn. With 0 they are all new. */
static void go_round(const greg_t *regs, uint64_t period)
{
	uint64_t pc = (uint64_t)regs[REG_RIP], sp = (uint64_t)regs[REG_RSP];
	for (uint64_t i = 0; uwf_frame_report(pc, sp + 8 * (period ? i % period : i)); i++)
		;
}

static void spin(void)
{
	for (;;)
		sink++;
}

HANDLER(looks_before_pc)
{
	regs[REG_RIP]--;
	_Unwind_Backtrace(visit, &(struct walk){.first_error = 1});
	regs[REG_RIP]++;
}

HANDLER(trusts_rbp)
{
	sink = ((const uint64_t *)regs[REG_RBP])[1];
}

HANDLER(adjusts_callers)
{
	_Unwind_Backtrace(visit, &(struct walk){.caller_error = UINT64_MAX});
}

HANDLER(stops_at_once)
{
	uwf_frame_report((uint64_t)regs[REG_RIP], (uint64_t)regs[REG_RSP]);
}

HANDLER(never_advances)
{
	go_round(regs, 1);
}

HANDLER(has_null_cache)
{
	sink = *(const uint64_t *)(sink & 0xff);
}

HANDLER(allocates)
{
	void *volatile frames = malloc(64);
	free(frames);
}

HANDLER(has_big_buffer)
{
	volatile char frames[16384];
	for (size_t i = 0; i < sizeof(frames); i++)
		frames[i] = 0;
}

HANDLER(steps_in_context)
{
	regs[REG_RBX]++;
}

/** It fails in the way that r12 asks for, so all its causes have one role. */
HANDLER(never_ends)
{
	uint64_t way = (uint64_t)regs[REG_R12] - 0x1000;
	if (way < 3)
		go_round(regs, way);
	if (way == 4)
		stops_at_once_on(regs);
	if (way == 3 || way == 4)
		spin();
}
