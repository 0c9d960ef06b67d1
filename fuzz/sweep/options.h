/** What to sweep, and what came of it. */
#pragma once

#include "base/file.h"
#include "process/launch.h"
#include "replay/tally.h"

struct uwf_module_summary {
	char *name;
	/** Instructions that were visited, and those that an earlier sweep had settled. */
	uint64_t instruction_count, skipped_count;
	uint64_t function_count, reached_count, cause_count;
};

struct uwf_sweep_stats {
	uint64_t instruction_count, skipped_count, stop_count, finding_count, seed_count;
	/** Instructions in start-up stubs, and those at which the true caller was not known. */
	uint64_t stub_count, unchecked_count;
	/** Those of `instruction_count` that are generated code. Some finding's has no name. */
	uint64_t generated_count;
	bool has_unnamed_code;
	/** The handler's walks that met a true stack, that reached the root, and that missed it. */
	uint64_t handler_judged_count, rooted_count, rootless_count;
	double seconds;
	/** Of the targets, and of the program's own handler. */
	struct uwf_tested tested;
	uint64_t verdict_counts[UWF_VERDICT_COUNT], handler_counts[UWF_VERDICT_COUNT];
	struct uwf_target_tally tallies[UWF_REPLAY_TARGETS_MAX];
	/** These are set at the end. */
	struct uwf_module_summary *modules;
	size_t module_count;
	struct uwf_program_end program;
};

/** A cause, with the case that shows it best. All is borrowed. */
struct uwf_sweep_finding {
	const char *path;
	const struct uwf_case *kase;
	const struct uwf_target_spec *spec;
	/** At how many instructions a check failed for it. */
	uint64_t instruction_count;
	/** Each target that failed, and its worst verdict. */
	const char *target_names[UWF_REPLAY_TARGETS_MAX + 2];
	enum uwf_verdict verdicts[UWF_REPLAY_TARGETS_MAX + 2];
	size_t target_count;
};

struct uwf_sweep_options {
	/** One of these three is set. */
	char *const *argv;
	pid_t pid;
	const char *trace_path;

	const char *folder;
	/** Where seeds go. May be NULL. */
	const char *corpus_path;
	/** Names or paths of the modules to sweep. If there are none, all are. */
	const struct uwf_strings *only;
	/** 0 is no limit. */
	double seconds;
	const struct uwf_target_spec *specs;
	size_t spec_count;
	/** The signal whose handler is run, or 0, and the limits for that. */
	uint32_t signal;
	struct uwf_target_spec handler_spec;

	const struct uwf_observer *observer;
	/** Called once the program has been started. */
	void (*on_launch)(pid_t pid);
	void (*on_progress)(void *context, const struct uwf_sweep_stats *stats);
	/** Called at the end, for the gravest first. */
	void (*on_finding)(void *context, const struct uwf_sweep_finding *finding);
	void *context;
};
