#include "fuzz/bases.h"

#include "corpus/digest.h"
#include "fuzz/mutations/hints.h"

#include <stdlib.h>

// The campaign and its worker each hold the bases once.
enum { BASES_MAX_SIZE = 96 << 20, CASE_OVERHEAD_SIZE = 4096 };

void uwf_bases_deinit(struct uwf_bases *bases)
{
	UWF_EACH(base, bases->items, bases->count)
		uwf_case_destroy(base->kase);
	free(bases->items);
}

static bool is_sampled(const struct uwf_bases *bases, const struct uwf_base *base)
{
	// Crash logs are few and steer the whole campaign, so they are the last to be thinned.
	unsigned spared = uwf_hints_is_source(base->kase->snapshot) ? 10 : 0;
	uint64_t mask = ((UINT64_C(1) << bases->thinning) - 1) >> spared;
	return ((uwf_mix(bases->seed, uwf_id_key(&base->id)) ^ bases->shard_index) & mask) == 0;
}

static uint64_t size_of(const struct uwf_case *kase)
{
	return uwf_memory_size(&kase->snapshot->memory) + kase->snapshot->xstate.size +
	       uwf_trace_size(kase->snapshot->trace) + CASE_OVERHEAD_SIZE;
}

static void drop(struct uwf_bases *bases, struct uwf_base *base)
{
	bases->size -= size_of(base->kase);
	uwf_case_destroy(base->kase);
}

static void thin(struct uwf_bases *bases)
{
	bases->thinning++;
	size_t kept_count = 0;
	for (size_t i = 0; i < bases->count; i++) {
		bool is_last_chance = !kept_count && i + 1 == bases->count;
		if (is_sampled(bases, &bases->items[i]) || is_last_chance)
			bases->items[kept_count++] = bases->items[i];
		else
			drop(bases, &bases->items[i]);
	}
	bases->count = kept_count;
}

void uwf_bases_offer(struct uwf_bases *bases, struct uwf_case *kase)
{
	struct uwf_base base = {uwf_case_id(kase), kase};
	bases->offered_count++;
	bases->size += size_of(kase);
	if (is_sampled(bases, &base))
		*UWF_APPEND(bases->items, bases->count) = base;
	else
		drop(bases, &base);
	while (bases->size > BASES_MAX_SIZE && bases->count > 1)
		thin(bases);
}

void uwf_bases_finish(struct uwf_bases *bases)
{
	UWF_SORT(bases->items, bases->count, uwf_id_compare);
	size_t kept_count = 0;
	for (size_t i = 0; i < bases->count; i++) {
		if (kept_count &&
		    uwf_id_compare(&bases->items[kept_count - 1], &bases->items[i]) == 0)
			drop(bases, &bases->items[i]);
		else
			bases->items[kept_count++] = bases->items[i];
	}
	bases->count = kept_count;
}

const struct uwf_case *uwf_bases_find(const struct uwf_bases *bases, uint64_t key)
{
	size_t index = uwf_id_search_key(bases->items, bases->count, sizeof(*bases->items), key);
	return index < bases->count ? bases->items[index].kase : NULL;
}
