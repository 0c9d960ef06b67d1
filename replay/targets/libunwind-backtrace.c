// The system's libunwind, through unw_backtrace(), which has a walker and a cache of its own.
#define UNW_LOCAL_ONLY
#include "unwindfuzz.h"

#include <libunwind.h>

enum { DEPTH_MAX = 256 };

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	// The first are this function, the worker's call of it, and the sigreturn trampoline.
	enum { HANDLER_DEPTH = 3 };
	static void *frames[DEPTH_MAX];
	int depth = unw_backtrace(frames, DEPTH_MAX);
	for (int i = HANDLER_DEPTH; i < depth; i++)
		uwf_frame_report((uintptr_t)frames[i], 0);
	if (depth == DEPTH_MAX)
		uwf_walk_give_up();
}

/** A run that is abandoned would leave the lock of this cache held. */
__attribute__((constructor)) static void turn_off_cache(void)
{
	unw_set_caching_policy(unw_local_addr_space, UNW_CACHE_NONE);
}

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "libunwind-backtrace",
	.library = "libunwind.so.8",
	.flags = UWF_TARGET_ALTERNATE_STACK | UWF_TARGET_NEEDS_CFI,
	.handler = handler,
	.habits = "locks,errno",
};
