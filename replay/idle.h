/**
 * Whether a target does any work on a case. One that reports no frames passes alike whether it
 * walked the stack or returned at once, so this takes an experiment.
 */
#pragma once

#include "replay/targets.h"

enum { UWF_IDLE_SAMPLE_MAX = 32 };

/** The cases for the experiment: the first few, and one of each other signal. `{0}` is empty. */
struct uwf_idle_sample {
	struct uwf_snapshot *snapshots[UWF_IDLE_SAMPLE_MAX];
	size_t count;
};

void uwf_idle_sample_offer(struct uwf_idle_sample *sample, struct uwf_snapshot *snapshot);
void uwf_idle_sample_deinit(struct uwf_idle_sample *sample);

enum uwf_effort {
	/** It read its arguments or the interrupted stack, or nothing shows that it did not. */
	UWF_EFFORT_READS_CONTEXT,
	/** It read neither, but did work of its own, which the other oracles have seen. */
	UWF_EFFORT_IGNORES_CONTEXT,
	/** It read neither, and used next to no stack. */
	UWF_EFFORT_NONE,
};

/** Runs the native target of @spec with its arguments spoilt, and with the stack taken away. */
UWF_CHECKED struct uwf_error *uwf_idle_measure(const struct uwf_target_spec *spec,
					       const struct uwf_idle_sample *sample,
					       enum uwf_effort *effort_out);
