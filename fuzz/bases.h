/** The cases that a campaign mutates: all of them, or a seeded sample that fits in memory. */
#pragma once

#include "core/case.h"

struct uwf_base {
	struct uwf_id id;
	struct uwf_case *kase;
};

/** Set `seed` and `shard_index`, and leave the rest zero. */
struct uwf_bases {
	uint64_t seed;
	/** Shards with one seed take different samples, as far as there are enough. */
	uint64_t shard_index;
	struct uwf_base *items;
	size_t count;
	uint64_t offered_count, size;
	/** One case in 2 to this power is kept. */
	unsigned thinning;
};

void uwf_bases_deinit(struct uwf_bases *bases);

/** Takes @kase, whose modules are loaded. */
void uwf_bases_offer(struct uwf_bases *bases, struct uwf_case *kase);

/** Sorts them by id and drops repeats, so that the order of the offers makes no difference. */
void uwf_bases_finish(struct uwf_bases *bases);

/** The base whose uwf_id_key() is @key, or NULL. */
const struct uwf_case *uwf_bases_find(const struct uwf_bases *bases, uint64_t key);
