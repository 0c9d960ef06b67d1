// LLVM's libunwind, stepped as ClickHouse's profiler does.
#include "unwindfuzz.h"

// Its development package cannot be installed beside the other libunwind's, so it is declared here.
// These are larger than its context and its cursor on every architecture.
struct storage {
	_Alignas(16) uint64_t words[128];
};
enum { REG_IP = -1, REG_SP = -2 };
int unw_getcontext(struct storage *context);
int unw_init_local(struct storage *cursor, struct storage *context);
int unw_step(struct storage *cursor);
int unw_get_reg(struct storage *cursor, int reg, uintptr_t *value_out);

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	// Before the interrupted frame come the worker's call of this function, and the trampoline.
	enum { HANDLER_DEPTH = 2 };
	static struct storage own, cursor;
	unw_getcontext(&own);
	int status = unw_init_local(&cursor, &own);
	for (int depth = 0; status >= 0 && (status = unw_step(&cursor)) > 0;) {
		if (depth++ < HANDLER_DEPTH)
			continue;
		uintptr_t pc, sp;
		unw_get_reg(&cursor, REG_IP, &pc);
		unw_get_reg(&cursor, REG_SP, &sp);
		uwf_frame_report(pc, sp);
	}
	if (status < 0)
		uwf_walk_give_up();
}

const struct uwf_target uwf_target = {
	.size = sizeof(struct uwf_target),
	.name = "llvm-libunwind",
	.library = "libunwind.so.1",
	.flags = UWF_TARGET_ALTERNATE_STACK | UWF_TARGET_NEEDS_CFI,
	.handler = handler,
	.habits = "locks,stdio,errno",
};
