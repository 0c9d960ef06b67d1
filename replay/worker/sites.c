#include "replay/worker/sites.h"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

static struct {
	uintptr_t entry;
	bool skipping;
	size_t count;
	struct {
		uintptr_t pc, function;
	} frames[UWF_SITES_MAX];
} walk;

void uwf_sites_reset(void (*entry)(void))
{
	walk.entry = (uintptr_t)entry;
	walk.count = 0;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *unused)
{
	(void)unused;
	int interrupted = 0;
	uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);
	walk.skipping &= !interrupted;
	if (walk.skipping)
		return _URC_NO_REASON;
	// This looks at the byte before its argument. Code with no unwind table is its own
	// function.
	uintptr_t function =
		(uintptr_t)_Unwind_FindEnclosingFunction((void *)(pc + (interrupted != 0)));
	if (function == walk.entry || walk.count == UWF_SITES_MAX)
		return _URC_END_OF_STACK;
	walk.frames[walk.count].pc = pc;
	walk.frames[walk.count++].function = function ? function : pc;
	return _URC_NO_REASON;
}

void uwf_sites_collect(bool in_handler)
{
	walk.skipping = in_handler;
	_Unwind_Backtrace(visit, NULL);
}

size_t uwf_sites_resolve(struct uwf_site sites[UWF_SITES_MAX])
{
	size_t count = 0;
	for (size_t i = 0; i < walk.count; i++) {
		struct dl_find_object found;
		if (_dl_find_object((void *)walk.frames[i].function, &found) != 0)
			continue;
		// The executable, which is the worker, has no name.
		const struct link_map *map = found.dlfo_link_map;
		if (*map->l_name)
			sites[count++] = (struct uwf_site){
				.module = map->l_name,
				.offset = walk.frames[i].pc - map->l_addr,
				.function_offset = walk.frames[i].function - map->l_addr,
			};
	}
	return count;
}
