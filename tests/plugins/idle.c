// Targets that pass without doing the work, and near misses that do it.
#include "unwindfuzz.h"

#include <errno.h>
#include <unistd.h>

#define HANDLER(name)                                                                          \
	void name(int signal, siginfo_t *info, void *context);                                 \
	void name(int signal __attribute__((unused)), siginfo_t *info __attribute__((unused)), \
		  void *context __attribute__((unused)))

static volatile bool is_started;
static volatile uint64_t sink;

HANDLER(never_started)
{
	int saved_errno = errno;
	if (is_started)
		sink = *(volatile uint64_t *)context;
	errno = saved_errno;
}

HANDLER(works_on_its_own)
{
	volatile char buffer[1024];
	for (size_t i = 0; i < sizeof(buffer); i++)
		buffer[i] = 1;
}

HANDLER(reads_context)
{
	if (context)
		sink = ((ucontext_t *)context)->uc_flags;
}

/** A wild argument does not show that this one reads its context. */
HANDLER(checks_then_reads_the_stack)
{
	int saved_errno = errno;
	if (access(context, F_OK) == 0 || errno != EFAULT) {
#ifdef __x86_64__
		sink = *(volatile uint64_t *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RBP];
#else
		sink = *(volatile uint64_t *)((ucontext_t *)context)->uc_mcontext.regs[29];
#endif
	}
	errno = saved_errno;
}

/** Gives no frames. Built with -DSTALE it gives the pc, but crashes in every later run of a
 * process. */
static void unwind(const struct uwf_snapshot *snapshot)
{
	sink = uwf_snapshot_pc(snapshot);
#ifdef STALE
	if (is_started)
		__builtin_trap();
	is_started = true;
	uwf_frame_report(sink, 0);
#endif
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "idle",
				      .flags = UWF_TARGET_STATELESS,
				      .unwind = unwind};
