// A SIGPROF handler like that of pprof-rs, which crashed TiKV on ARM servers. Where libgcc finds no
// unwind table for a pc, it reads the code there, to see whether that is the sigreturn trampoline.
// It does so before it calls visit(), so no check in the callback can keep it from a bad address.
// Built with -DGUARDED, the handler follows frame records instead, and has the kernel do each read.
#include "unwindfuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

enum { DEPTH_MAX = 128 };

#ifndef GUARDED
#define FLAGS UWF_TARGET_NEEDS_CFI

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

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	_Unwind_Backtrace(visit, &(struct walk){0});
}
#else
#define FLAGS UWF_TARGET_NEEDS_FRAME_POINTERS
#define ADDR_MASK (UINT64_MAX >> 16)

// A profiler of several threads needs one for each.
static int probe[2];

__attribute__((constructor)) static void open_probe(void)
{
	if (pipe2(probe, O_NONBLOCK | O_CLOEXEC) != 0)
		probe[0] = probe[1] = -1;
}

/** The kernel answers a bad address with an error. */
static bool copy(void *to, uint64_t from, size_t size)
{
	ssize_t written = write(probe[1], (const void *)from, size);
	return written > 0 && read(probe[0], to, size) == (ssize_t)size;
}

static void walk(uint64_t pc, uint64_t sp, uint64_t fp)
{
	uint64_t record[2] = {fp, pc};
	for (int depth = 0; depth < DEPTH_MAX; depth++) {
		// The bits above a return address may hold its signature.
		uwf_frame_report(record[1] & ADDR_MASK, 0);
		fp = record[0];
		if (fp < sp || !copy(record, fp, sizeof(record)) || !record[1])
			return;
		sp = fp + sizeof(record);
	}
	uwf_walk_give_up();
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	int saved_errno = errno;
	struct {
		uint64_t fp, lr, sp, pc;
	} regs;
	if (copy(&regs, (uint64_t)context + offsetof(ucontext_t, uc_mcontext.regs[29]),
		 sizeof(regs)))
		walk(regs.pc, regs.sp, regs.fp);
	errno = saved_errno;
}
#endif

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "pprof",
	.flags = UWF_TARGET_ALTERNATE_STACK | FLAGS,
	.handler = handler,
	.habits = "pthread_once",
};
