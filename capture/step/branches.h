/**
 * A watcher that writes down what Intel PT would have seen of the stepped code, were only user code
 * traced, and the true stack on either side of each branch. Its clock counts instructions.
 */
#pragma once

#include "capture/capture.h"
#include "capture/step/flow.h"
#include "capture/step/namer.h"
#include "capture/step/stepper.h"

/** `{0}` has watched nothing. */
struct uwf_branch_log {
	struct uwf_capture *capture;
	/** It has all the records that are wanted, or that a trace can hold. */
	bool is_full;

	struct uwf_trace *trace;
	struct uwf_namer namer;
	/** The trace's stack numbers, by caller and name, and the threads seen so far. */
	struct uwf_id_set stacks, threads;
	uint64_t ns;
	/** One call of the function after another, as they ended. */
	UWF_VECTOR(struct uwf_flow) flow;
	/** The pages that code ran in. Packets are no use if an instruction in them has changed. */
	struct uwf_memory code;
	bool code_changed;
};

void uwf_branch_log_deinit(struct uwf_branch_log *log);

/** The count in the filter of @capture is one of records. */
struct uwf_watcher uwf_branch_log_watcher(struct uwf_branch_log *log, struct uwf_capture *capture);

/** Saves the trace, if there is one. Every thread must have left. */
UWF_CHECKED struct uwf_error *uwf_branch_log_save(struct uwf_branch_log *log,
						  const struct uwf_origin *origin);
