/** An emulated worker's answers to a fuzzer that runs on the host: see fuzz/engine/emulated.h. */
#pragma once

#include "replay/protocol.h"
#include "replay/worker/batch.h"

/** Does the run in @box, and tells the fuzzer. */
void uwf_relay_serve(const struct uwf_loaded_case *loaded, struct uwf_mailbox *box);

/** The target's coverage counters, which go to the fuzzer after each run. */
void uwf_relay_note_counters(uint8_t *start, uint8_t *end);
