/** libFuzzer's mutator for a campaign on a decoder of branch traces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool uwf_traces_are_fuzzed(void);

/** Writes a mutation of the input in @data to @out, which may be the same, and returns its size. */
size_t uwf_traces_mutate(const uint8_t *data, size_t size, uint8_t *out, size_t max_size,
			 unsigned seed);
