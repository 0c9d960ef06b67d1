/** The options of every verb that runs a target. */
#pragma once

#include "cli/verb.h"
#include "replay/runner.h"

struct uwf_target_options {
	const char *name, *library, *allowed, *frames;
	double timeout;
	uint64_t memory_limit, stack_budget, stack;
	const char *trace_path;
	bool runs_recorded_code;
};

/** Rows for a struct of options that has those as its member `target`. */
#define UWF_ORACLE_OPTIONS                                                                         \
	UWF_OPTION("timeout", 0, SECONDS, target.timeout, "SECONDS",                               \
		   "call a run that takes longer a hang (default 1)"),                             \
		UWF_OPTION("memory-limit", 0, COUNT, target.memory_limit, "MIB",                   \
			   "call a run that allocates more an oom (default 512)", .max = 1 << 24), \
		UWF_OPTION("stack-budget", 0, SIZE, target.stack_budget, "SIZE",                   \
			   "the most stack that a handler may use (default 64K)", .max = 8 << 20), \
		UWF_OPTION("stack", 0, CHOICE, target.stack, "restored|alternate",                 \
			   "where a handler runs (default: as it declares)"),                      \
		UWF_OPTION("allow", 0, TEXT, target.allowed, "FUNCTION,...",                       \
			   "calls that are not unsafe; also errno, or all")
#define UWF_FRAMES_OPTION                                                \
	UWF_OPTION("frames", 0, TEXT, target.frames, "FUNC:ARRAY:COUNT", \
		   "read the handler's frames as it enters FUNC; may end in :STRIDE:OFFSET")
#define UWF_IN_PLACE_OPTIONS                                                              \
	UWF_FRAMES_OPTION,                                                                \
		UWF_OPTION("rr", 0, TEXT, target.trace_path, "TRACE",                     \
			   "run the program's own handlers, in this rr trace"),           \
		UWF_OPTION("run-recorded-code", 0, FLAG, target.runs_recorded_code, NULL, \
			   "let a finding from --live or --rr run its program's code")
#define UWF_LIBRARY_HELP "test this build of the target's library"
#define UWF_LIMIT_OPTIONS \
	UWF_OPTION("library", 0, TEXT, target.library, "FILE", UWF_LIBRARY_HELP), UWF_ORACLE_OPTIONS
#define UWF_RUN_OPTIONS UWF_LIMIT_OPTIONS, UWF_IN_PLACE_OPTIONS
#define UWF_TARGET_HELP "a bundled target, a plug-in's path, LIBRARY:HANDLER or exec:COMMAND"
#define UWF_TARGET_OPTIONS \
	UWF_OPTION("target", 't', TEXT, target.name, "TARGET", UWF_TARGET_HELP), UWF_RUN_OPTIONS

/** @name and the limits of @finding apply where the user gave none. Both may be NULL. */
struct uwf_target_spec uwf_target_options_spec(const struct uwf_target_options *options,
					       const char *name, const struct uwf_finding *finding);
/** A runner for the target that the user named, or else the one that @kase remembers. */
UWF_CHECKED struct uwf_error *uwf_target_options_runner(const struct uwf_target_options *options,
							const struct uwf_case *kase,
							struct uwf_runner **runner_out);
