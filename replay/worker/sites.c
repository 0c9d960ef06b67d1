#include "replay/worker/sites.h"

#include "replay/worker/host.h"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

static struct {
	uintptr_t entry;
	volatile bool *armed;
	bool skipping;
	volatile bool trapping;
	size_t first, count;
	struct {
		uintptr_t pc, function, sp, size;
	} frames[UWF_SITES_MAX];
} walk;

void uwf_sites_init(void (*entry)(void), volatile bool *armed)
{
	walk.entry = (uintptr_t)entry;
	walk.armed = armed;
}

void uwf_sites_forget(void)
{
	walk.first = walk.count = 0;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *unused)
{
	(void)unused;
	int interrupted = 0;
	uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted), sp = _Unwind_GetCFA(context);
	walk.skipping &= !interrupted;
	if (walk.skipping)
		return _URC_NO_REASON;
	if (walk.count)
		walk.frames[walk.count - 1].size = sp - walk.frames[walk.count - 1].sp;
	// This looks at the byte before its argument. Code with no unwind table is its own
	// function.
	uintptr_t function =
		(uintptr_t)_Unwind_FindEnclosingFunction((void *)(pc + (interrupted != 0)));
	if (function == walk.entry || walk.count == UWF_SITES_MAX)
		return _URC_END_OF_STACK;
	walk.frames[walk.count].pc = pc;
	walk.frames[walk.count].sp = sp;
	walk.frames[walk.count].size = 0;
	walk.frames[walk.count++].function = function ? function : pc;
	return _URC_NO_REASON;
}

void uwf_sites_collect_interrupted(void)
{
	bool armed = *walk.armed;
	*walk.armed = false;
	uwf_sites_forget();
	walk.skipping = true;
	_Unwind_Backtrace(visit, NULL);
	*walk.armed = armed;
}

void uwf_sites_collect(void)
{
	walk.trapping = true;
	uwf_host_trap();
}

bool uwf_sites_take_trap(void)
{
	if (!walk.trapping)
		return false;
	walk.trapping = false;
	uwf_sites_collect_interrupted();
	return true;
}

/** NULL outside every shared object, as in the worker itself. */
static const struct link_map *library_at(uintptr_t addr)
{
	struct dl_find_object found;
	return _dl_find_object((void *)addr, &found) == 0 && *found.dlfo_link_map->l_name
		       ? found.dlfo_link_map
		       : NULL;
}

void uwf_sites_start_at_largest(void)
{
	uintptr_t largest = 0;
	for (size_t i = 0; i < walk.count; i++) {
		if (walk.frames[i].size <= largest || !library_at(walk.frames[i].function))
			continue;
		largest = walk.frames[i].size;
		walk.first = i;
	}
}

size_t uwf_sites_resolve(struct uwf_site sites[UWF_SITES_MAX])
{
	size_t count = 0;
	for (size_t i = walk.first; i < walk.count; i++) {
		const struct link_map *map = library_at(walk.frames[i].function);
		if (map)
			sites[count++] = (struct uwf_site){
				.module = map->l_name,
				.offset = walk.frames[i].pc - map->l_addr,
				.function_offset = walk.frames[i].function - map->l_addr,
			};
	}
	return count;
}
