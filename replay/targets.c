#include "replay/targets.h"

#include <stdlib.h>
#include <string.h>

#include "core/handler_entry.h"
#include "corpus/digest.h"

/** Each is built from replay/targets/NAME.c, or is one of replay/external/debuggers.c. */
static const struct uwf_bundled_target bundled[] = {
	{"libgcc", true, "_Unwind_Backtrace(), which glibc's backtrace() and most profilers use",
	 "libgcc-s1"},
	{"libdw", false, "elfutils' dwfl_getthread_frames(), as in perf and eu-stack", "libdw1"},
	{"libunwind", true, "libunwind's unw_step(), as in gperftools and Julia", "libunwind8"},
	{"libunwind-backtrace", true, "libunwind's unw_backtrace(), its fast path with a cache",
	 "libunwind8"},
	{"llvm-libunwind", true, "LLVM's unw_step(), as in ClickHouse and Android",
	 "libunwind-x.y"},
	{"frame-pointer", false, "a walker of frame records that checks each step", "libc6"},
	{"branch-trace", false, "the decoder of 'unwindfuzz decode', on branch text", "libc6"},
	{"libipt", false, "Intel's pt_insn_next() and pt_blk_next(), on Intel PT packets",
	 "libipt2"},
	{"gdb", false, "the debugger's backtrace of a core", "gdb"},
	{"lldb", false, "the debugger's backtrace of a minidump", "lldb"},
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

struct uwf_target_spec uwf_target_spec_default(const char *name)
{
	return (struct uwf_target_spec){
		.name = name,
		.timeout_ms = UWF_DEFAULT_TIMEOUT_MS,
		.memory_limit_size = UWF_DEFAULT_MEMORY_LIMIT_SIZE,
		.stack_budget_size = UWF_DEFAULT_STACK_BUDGET_SIZE,
	};
}

struct uwf_target_spec uwf_target_spec_for(const char *name, const struct uwf_finding *finding)
{
	struct uwf_target_spec spec = uwf_target_spec_default(name);
	// A file may tighten the limits on time and memory, and never loosen them.
	if (finding && finding->timeout_ms)
		spec.timeout_ms = uwf_min(spec.timeout_ms, finding->timeout_ms);
	if (finding && finding->memory_limit_size)
		spec.memory_limit_size =
			uwf_min(spec.memory_limit_size, finding->memory_limit_size);
	if (finding && finding->stack_budget_size) {
		spec.stack_budget_size = finding->stack_budget_size;
		spec.stack_choice = finding->stack_choice;
	}
	return spec;
}

struct uwf_error *uwf_target_remembered(const struct uwf_case *kase, const char **name_out)
{
	const struct uwf_finding *finding = kase->finding;
	struct uwf_handler_entry entry;
	// That runs nothing without --run-recorded-code.
	if (finding ? strcmp(finding->target, UWF_IN_PLACE_TARGET) == 0
		    : uwf_handler_entry_find(kase->snapshot, &entry)) {
		*name_out = UWF_IN_PLACE_TARGET;
		return NULL;
	}
	if (!finding)
		return uwf_error_hint(
			uwf_error_create("case %s is not a finding, so it names no target",
					 uwf_case_short_id(kase).text),
			"Add -t TARGET. 'unwindfuzz targets' lists the bundled ones.");
	if (finding->bundled && strcmp(finding->target, UWF_TABLES_TARGET) == 0) {
		*name_out = UWF_TABLES_TARGET;
		return NULL;
	}
	// The name is looked up, never opened: a case must not be able to choose code to run.
	if (!finding->bundled || !uwf_bundled_target_find(finding->target))
		return uwf_error_hint(
			uwf_error_create(
				"case %s was found with '%s', which is not a bundled target",
				uwf_case_short_id(kase).text, finding->target),
			"Add -t with the path of that plug-in, or with the exec: command.");
	*name_out = uwf_bundled_target_find(finding->target)->name;
	return NULL;
}

void uwf_target_info_deinit(struct uwf_target_info *target)
{
	free(target->name);
	free(target->library_path);
	free(target->build_id);
}
