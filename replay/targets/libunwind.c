// The system's libunwind, stepped from a signal handler as gperftools does.
#define UNW_LOCAL_ONLY
#include "unwindfuzz.h"

#include <libunwind.h>

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	// Before the interrupted frame come the worker's call of this function, and the trampoline.
	enum { HANDLER_DEPTH = 2 };
	unw_context_t own;
	unw_cursor_t cursor;
	unw_getcontext(&own);
	int status = unw_init_local(&cursor, &own);
	for (int depth = 0; status >= 0 && (status = unw_step(&cursor)) > 0;) {
		if (depth++ < HANDLER_DEPTH)
			continue;
		unw_word_t pc, sp;
		unw_get_reg(&cursor, UNW_REG_IP, &pc);
		unw_get_reg(&cursor, UNW_REG_SP, &sp);
		uwf_frame_report(pc, sp);
	}
	if (status < 0)
		uwf_walk_give_up();
}

/** The cache hides edits of the tables, and a run that is abandoned would leave its lock held. */
__attribute__((constructor)) static void turn_off_cache(void)
{
	unw_set_caching_policy(unw_local_addr_space, UNW_CACHE_NONE);
}

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "libunwind",
	.library = "libunwind.so.8",
	.flags = UWF_TARGET_ALTERNATE_STACK | UWF_TARGET_NEEDS_CFI,
	.handler = handler,
	.habits = "locks,errno",
};
