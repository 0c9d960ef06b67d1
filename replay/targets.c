#include "replay/targets.h"

#include "corpus/program.h"

#include <string.h>

/** Each is built from replay/targets/NAME.c. */
static const struct uwf_bundled_target bundled[] = {
	{"libgcc", true, "_Unwind_Backtrace(), which glibc's backtrace() and most profilers use",
	 "libgcc-s1"},
	{"libdw", false, "elfutils' dwfl_getthread_frames(), as in perf and eu-stack", "libdw1"},
	{"libunwind", true, "libunwind's unw_step(), as in gperftools and Julia", "libunwind8"},
	{"libunwind-backtrace", true, "libunwind's unw_backtrace(), its fast path with a cache",
	 "libunwind8"},
	{"llvm-libunwind", true, "LLVM's unw_step(), as in ClickHouse and Android", "libunwind-14"},
	{"frame-pointer", false, "a walker of frame records that checks each step", "libc6"},
	{"branch-trace", false, "the decoder of 'unwindfuzz decode', on branch text", "libc6"},
	{"libipt", false, "Intel's pt_insn_next() and pt_blk_next(), on Intel PT packets",
	 "libipt2"},
};

const struct uwf_bundled_target *uwf_bundled_target_at(size_t index)
{
	return index < UWF_COUNT(bundled) ? &bundled[index] : NULL;
}

const struct uwf_bundled_target *uwf_bundled_target_find(const char *name)
{
	for (size_t i = 0; i < UWF_COUNT(bundled); i++)
		if (strcmp(bundled[i].name, name) == 0)
			return &bundled[i];
	return NULL;
}

struct uwf_error *uwf_installed_locate(const char *file, char **path_out)
{
	return uwf_program_locate_helper(uwf_arch_host(), file, path_out);
}

struct uwf_target_spec uwf_target_spec_default(const char *name)
{
	return (struct uwf_target_spec){
		.name = name,
		.timeout_ms = UWF_DEFAULT_TIMEOUT_MS,
		.memory_limit_size = UWF_DEFAULT_MEMORY_LIMIT_SIZE,
		.stack_budget_size = UWF_DEFAULT_STACK_BUDGET_SIZE,
	};
}
