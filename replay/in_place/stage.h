/**
 * Runs a program's own signal handler on a case: in a fork of the live program, in an rr diversion,
 * or in a process that is rebuilt from the case. It stands in for a worker.
 */
#pragma once

#include "core/case.h"
#include "corpus/capture/recorder.h"
#include "replay/protocol.h"
#include "replay/runner.h"

struct uwf_stage;

/** Borrows the strings of @spec. */
UWF_CHECKED struct uwf_error *uwf_stage_create(const struct uwf_target_spec *spec,
					       struct uwf_stage **stage_out);
void uwf_stage_destroy(struct uwf_stage *stage);
UWF_DEFINE_AUTO(struct uwf_stage, uwf_stage_destroy)

/** Where to find handlers that are about to run. Set `trace_path`, `argv` or `pid`. */
struct uwf_stage_source {
	const char *trace_path;
	char *const *argv;
	pid_t pid;
	/** Bit N - 1 stands for signal N. */
	uint64_t signals;
	/** Of a trace with more signals, so many are spread evenly over it. */
	uint64_t max_count;
	/** How long the campaign has for them all. 0 is no limit. */
	double campaign_seconds;
	/** Live: how long to wait for the first signal, and over how long to spread the others. */
	double patience_seconds, window_seconds;
	/** Takes each case. */
	void (*offer)(void *context, struct uwf_case *kase);
	void *context;
};

/** A live program has been let go when this returns. @end_out is set even on failure. */
UWF_CHECKED struct uwf_error *uwf_stage_collect(struct uwf_stage *stage,
						const struct uwf_stage_source *source,
						struct uwf_record_end *end_out);

/** Whether @kase is of a collected program, or else the user has agreed to run recorded code. */
bool uwf_stage_may_run(const struct uwf_stage *stage, const struct uwf_case *kase);

/**
 * As uwf_runner_judge(). A confirmed failure in a live program gets a new snapshot, with all the
 * memory that it takes to repeat it.
 */
UWF_CHECKED struct uwf_error *uwf_stage_judge(struct uwf_stage *stage,
					      struct uwf_case *const *cases, size_t count,
					      enum uwf_rigor rigor, struct uwf_result *results_out);

/** Does the fuzzer's errand in @control: see replay/in_place/errand.h. */
void uwf_stage_serve(struct uwf_stage *stage, struct uwf_control *control);

/** What kept errands from being done, if anything did: a failure, or no handler that returns. */
UWF_CHECKED struct uwf_error *uwf_stage_take_failure(struct uwf_stage *stage);

/** Gives the terminal to gdb, stopped at the handler's first instruction with the edits made. */
UWF_CHECKED struct uwf_error *uwf_stage_debug(struct uwf_stage *stage, const struct uwf_case *kase);
