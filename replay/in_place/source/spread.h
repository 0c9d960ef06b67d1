/** Chooses a few signals of a run whose length is not known, spread over its time and its pcs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct uwf_arrival {
	uint32_t signal;
	uint64_t pc;
	double seconds;
};

/** Set `max_count` and leave the rest zero. */
struct uwf_spread {
	uint64_t max_count;
	/** In the order of their arrival. */
	struct uwf_arrival *kept;
	size_t count;
	double first_seconds;
};

void uwf_spread_deinit(struct uwf_spread *spread);

/** The longer the run has lasted, the fewer are wanted. */
bool uwf_spread_wants(const struct uwf_spread *spread, struct uwf_arrival arrival);

void uwf_spread_add(struct uwf_spread *spread, struct uwf_arrival arrival);

/** If there are too many, drops the one that adds least, and gives the index that it had. */
bool uwf_spread_thin(struct uwf_spread *spread, size_t *index_out);

size_t uwf_spread_count_pcs(const struct uwf_spread *spread);
