/*
 * A profiler that trusts a library only once the loader has vouched for it, as async-profiler does.
 * Its frames are the start of the function at pc, what dlsym() gives for that function's name, and
 * how many modules it has not trusted. LIBRARY is a soname that must lead to pc's module too.
 */
#include "unwindfuzz.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

static unsigned distrusted_count;

static bool is_vouched_for(const struct dl_phdr_info *module)
{
	void *handle = dlopen(module->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map;
	Dl_info info;
	return handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && dladdr(map->l_ld, &info) &&
	       (uintptr_t)info.dli_fbase == module->dlpi_addr && dlclose(handle) == 0;
}

static int check_module(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)size, (void)unused;
	if (strstr(module->dlpi_name, "libgone"))
		distrusted_count += !is_vouched_for(module);
	return 0;
}

static void setup(void)
{
	dl_iterate_phdr(check_module, NULL);
	// What the target will call must be this process's, and RTLD_NEXT must know its caller.
	int (*own_atoi)(const char *) = dlsym(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), "atoi");
	Dl_info info;
	if (own_atoi("7") != 7 || dlsym(RTLD_NEXT, "uwf_target") || !dlsym(RTLD_NEXT, "atoi") ||
	    dlopen("libabsent.so", RTLD_LAZY | RTLD_NOLOAD) || !dladdr(&uwf_target, &info) ||
	    !strstr(info.dli_fname, "wary"))
		abort();
}

static void handler(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	Dl_info place = {0};
	void *map = NULL, *handle = dlopen(getenv("LIBRARY"), RTLD_LAZY | RTLD_NOLOAD);
	dladdr1((void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], &place, &map,
		RTLD_DL_LINKMAP);
	uwf_frame_report((uint64_t)place.dli_saddr, 0);
	uwf_frame_report(handle && handle == map && place.dli_sname
				 ? (uint64_t)dlsym(handle, place.dli_sname)
				 : 0,
			 0);
	uwf_frame_report(distrusted_count, 0);
}

const struct uwf_target uwf_target = {.size = sizeof(uwf_target),
				      .name = "wary",
				      .handler = handler,
				      .setup = setup,
				      .habits = "locks,getenv,errno"};
