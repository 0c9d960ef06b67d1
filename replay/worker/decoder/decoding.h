/** Runs a decoder of branch traces as a callback target, and judges what it reports. */
#pragma once

#include "base/bytes.h"
#include "unwindfuzz.h"

/** Gives a decoder an `unwind` and its flags. Returns false if @target is of two kinds at once. */
bool uwf_decoding_adapt(struct uwf_target *target);

/** The function of its own that a target which is not native starts in. */
void *uwf_decoding_entry(const struct uwf_target *target);

/** Forgets the last run's reports, and returns the current case as the target reads it. */
const struct uwf_bytes *uwf_decoding_begin(void);

/** Judges what has been reported since. Without @has_threads, spans did not say whose they are. */
void uwf_decoding_compare(bool has_threads);
