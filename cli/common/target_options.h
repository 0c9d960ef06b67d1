/** The options of every verb that runs a target. */
#pragma once

#include "cli/verb.h"
#include "replay/runner.h"

struct uwf_target_options {
	const char *name, *library, *allowed;
	double timeout;
	uint64_t memory_limit, stack_budget, stack;
	const char *trace_path;
	bool runs_recorded_code;
};

/** Rows for a struct of options that has those as its member `target`, without and with -t. */
// clang-format off
#define UWF_RUN_OPTIONS(type) \
	{"library", 0, UWF_OPTION_TEXT, offsetof(type, target.library), "FILE", \
	 "test this build of the target's library", 0}, \
	{"timeout", 0, UWF_OPTION_SECONDS, offsetof(type, target.timeout), "SECONDS", \
	 "call a run that takes longer a hang (default 1)", 0}, \
	{"memory-limit", 0, UWF_OPTION_COUNT, offsetof(type, target.memory_limit), "MIB", \
	 "call a run that allocates more an oom (default 512)", 1 << 24}, \
	{"stack-budget", 0, UWF_OPTION_SIZE, offsetof(type, target.stack_budget), "SIZE", \
	 "the most stack that a handler may use (default 64K)", 8 << 20}, \
	{"stack", 0, UWF_OPTION_CHOICE, offsetof(type, target.stack), "restored|alternate", \
	 "where a handler runs (default: as it declares)", 0}, \
	{"allow", 0, UWF_OPTION_TEXT, offsetof(type, target.allowed), "FUNCTION,...", \
	 "calls that are not unsafe; also errno, or all", 0}, \
	{"rr", 0, UWF_OPTION_TEXT, offsetof(type, target.trace_path), "TRACE", \
	 "run the program's own handlers, in this rr trace", 0}, \
	{"run-recorded-code", 0, UWF_OPTION_FLAG, offsetof(type, target.runs_recorded_code), NULL, \
	 "let a finding from --live or --rr run its program's code", 0}
#define UWF_TARGET_HELP "a bundled target, a plug-in's path, or LIBRARY:HANDLER"
#define UWF_TARGET_OPTIONS(type) \
	{"target", 't', UWF_OPTION_TEXT, offsetof(type, target.name), "TARGET", UWF_TARGET_HELP, 0}, \
	UWF_RUN_OPTIONS(type)
// clang-format on

/** @name is the target to run if the user named none. */
struct uwf_target_spec uwf_target_options_spec(const struct uwf_target_options *options,
					       const char *name);

/** The same, and under the conditions of @finding, which may be NULL, where the user set none. */
struct uwf_target_spec uwf_target_options_spec_for(const struct uwf_target_options *options,
						   const char *name,
						   const struct uwf_finding *finding);
/** A runner for @kase: of the target that the user named, or else the one that it was found with.
 */
UWF_CHECKED struct uwf_error *uwf_target_options_runner(const struct uwf_target_options *options,
							const struct uwf_case *kase,
							struct uwf_runner **runner_out);
