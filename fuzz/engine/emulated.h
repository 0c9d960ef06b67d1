/**
 * Lets a fuzzer run cases of another architecture. libFuzzer and the mutators stay on the host,
 * where they are fast, and each run takes place in an emulated worker that is the fuzzer's child.
 */
#pragma once

#include "replay/protocol.h"
#include "replay/worker/batch.h"

/**
 * Starts that worker with the control block's `relay` command, and waits until it is ready. With
 * @shares_cpu, both processes stay on one CPU, which pays only while other CPUs are idle.
 */
void uwf_emulated_start(struct uwf_control *control, bool shares_cpu);

/** As uwf_run() in quick mode. If the worker dies, this process dies in the same way. */
const struct uwf_result *uwf_emulated_run(const struct uwf_loaded_case *base,
					  const struct uwf_edits *edits);
