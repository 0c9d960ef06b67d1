/** A seeded generator (SplitMix64), and the mixing step behind it as a cheap hash. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct uwf_random {
	uint64_t state;
};

/** Folds @value into @hash. For tables and feedback, never for identity. */
static inline uint64_t uwf_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) + UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
	return hash ^ hash >> 31;
}

static inline uint64_t uwf_random_next(struct uwf_random *random)
{
	random->state += UINT64_C(0x9e3779b97f4a7c15);
	return uwf_mix(random->state, 0);
}

/** Below @limit, or 0 if that is 0. */
static inline uint64_t uwf_random_below(struct uwf_random *random, uint64_t limit)
{
	return (uint64_t)((__uint128_t)uwf_random_next(random) * limit >> 64);
}

static inline bool uwf_random_one_in(struct uwf_random *random, uint64_t count)
{
	return uwf_random_below(random, count) == 0;
}
