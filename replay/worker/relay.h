/**
 * Lets a fuzzer run cases of another architecture. libFuzzer and the mutators stay on the host,
 * where they are fast, and each run takes place in an emulated worker that is the fuzzer's child.
 */
#pragma once

#include "replay/worker/run.h"

/** Starts that worker with the control block's `relay` command, and waits until it is ready. */
void uwf_relay_start(void);

/** Keeps this process and that worker on one CPU. It pays only while other CPUs are idle. */
void uwf_relay_keep_close(void);

/** As uwf_run() in quick mode. If the worker dies, this process dies in the same way. */
const struct uwf_outcome *uwf_relay_run(const struct uwf_dealt_case *dealt,
					const struct uwf_edits *edits);

/** The worker's side of that. */
void uwf_relay_serve(const struct uwf_dealt_case *dealt);

/** For the worker: the target's coverage counters, which go to the fuzzer after each run. */
void uwf_relay_note_counters(uint8_t *start, uint8_t *end);
