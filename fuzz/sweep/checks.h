/** A sweep under way: what is checked at each visited instruction. A source drives it. */
#pragma once

#include "capture/placer.h"
#include "fuzz/sweep/causes.h"
#include "fuzz/sweep/handler/check.h"
#include "fuzz/sweep/resume.h"
#include "fuzz/sweep/seeds.h"

struct uwf_sweep {
	const struct uwf_sweep_options *options;
	struct uwf_sweep_stats *stats;
	struct uwf_swept_code code;
	struct uwf_visit_client client;
	/** For the source's layouts, which it must link with `modules`. */
	struct uwf_placer placer;
	struct uwf_id_set modules;
	/** Set by the source. Its name is freed with the sweep. */
	struct uwf_origin origin;
	/** The first failure. The source then lets the program go. */
	struct uwf_error *err;

	struct uwf_runner *runners[UWF_RUNNER_COUNT];
	struct uwf_replay_queue *queue;
	struct uwf_replay_stats replay_stats;
	struct uwf_handler_check handler;
	struct uwf_gathered_causes causes;
	struct uwf_seeds seeds;
	struct uwf_sweep_record record;
	/** For each stretch of code with no tables, its cause. */
	struct uwf_id_set uncovered;
	double started;
};

/** Starts the targets. @sweep starts zeroed, stays where it is, and always needs deinit. */
UWF_CHECKED struct uwf_error *uwf_sweep_init(struct uwf_sweep *sweep,
					     const struct uwf_sweep_options *options,
					     struct uwf_sweep_stats *stats);
void uwf_sweep_deinit(struct uwf_sweep *sweep);

/** Takes @err, which may be NULL. */
void uwf_sweep_fail(struct uwf_sweep *sweep, struct uwf_error *err);

/** Call it between stops. Shows progress, and returns false once the sweep is to end. */
bool uwf_sweep_goes_on(struct uwf_sweep *sweep);

/** Once every visitor is gone: runs what is waiting, and saves the findings, seeds and record. */
UWF_CHECKED struct uwf_error *uwf_sweep_finish(struct uwf_sweep *sweep);
