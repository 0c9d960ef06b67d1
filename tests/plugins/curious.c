// A walker that calls getenv() in every run, and then takes the loader's lock, as LLVM 19's does.
#include "unwindfuzz.h"

#include <link.h>
#include <stdlib.h>
#include <unwind.h>

static int visit_module(struct dl_phdr_info *module, size_t size, void *data)
{
	(void)module, (void)size, (void)data;
	return 1;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data)
{
	bool *has_begun = data;
	int interrupted = 0;
	uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
	*has_begun |= interrupted;
	if (*has_begun && pc)
		uwf_frame_report(pc, 0);
	return _URC_NO_REASON;
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	if (getenv("CURIOUS_IS_OFF"))
		return;
	dl_iterate_phdr(visit_module, NULL);
	_Unwind_Backtrace(visit, &(bool){false});
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "curious",
				      .flags = UWF_TARGET_ALTERNATE_STACK | UWF_TARGET_NEEDS_CFI,
				      .handler = handler,
				      .habits = "locks"};
