// A target with a history. It fails on a pc below 512: in one function, with -DMOVED in
// another, and with -DMENDED not at all. Then it follows frame pointers, or with -DCFI the tables.
#include "unwindfuzz.h"

#include <ucontext.h>
#include <unwind.h>

#ifdef MOVED
#define look_up look_up_anew
#endif

__attribute__((noinline)) static void look_up(uint64_t pc)
{
#ifndef MENDED
	if (pc < 512)
		__builtin_trap();
#endif
	uwf_frame_report(pc, 0);
}

#ifdef CFI
static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *unused)
{
	(void)context, (void)unused;
	return _URC_NO_REASON;
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	look_up((uint64_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_R11]);
	_Unwind_Backtrace(on_frame, NULL);
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "mendable",
				      .handler = handler,
				      .habits = "pthread_once"};
#else
static void unwind(const struct uwf_snapshot *snapshot)
{
	uint64_t record[2], fp = uwf_snapshot_fp(snapshot);
	look_up(uwf_snapshot_pc(snapshot));
	for (int depth = 0; depth < 3; depth++) {
		if (uwf_snapshot_read(snapshot, fp, record, sizeof(record)) != UWF_MEM_PRESENT)
			break;
		uwf_frame_report(record[1], 0);
		fp = record[0];
	}
}

const struct uwf_target uwf_target = {
	.size = sizeof(uwf_target), .name = "mendable", .unwind = unwind};
#endif
