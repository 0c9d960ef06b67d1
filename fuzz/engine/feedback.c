#include "fuzz/engine/feedback.h"

#include "base/random.h"

// libFuzzer clears and scans these for every input, so each one costs time.
enum { COUNTER_COUNT = 1024, EXACT_DEPTH_MAX = 32, BLOCKS_A_RUN_MAX = 4 };
enum feature { FEATURE_NONE, FEATURE_DEPTH, FEATURE_SITE, FEATURE_LAST_FRAME };

__attribute__((
	used, aligned(64),
	section("__libfuzzer_extra_counters"))) static volatile uint8_t counters[2 * COUNTER_COUNT];

static void mark(enum feature feature, uint64_t verdict, uint64_t value)
{
	counters[uwf_mix((uint64_t)feature << 56 | verdict << 48, value) % COUNTER_COUNT] = 1;
}

/** The kind of place that @pc is in, alike for every process that has the same modules. */
static uint64_t place_kind(const struct uwf_layout *layout, uint64_t pc)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, pc);
	if (!mapping)
		return 0;
	if (mapping->placement == UWF_NO_PLACEMENT)
		return mapping->flags + 1;
	return uwf_id_key(&layout->placements[mapping->placement].module_id) + mapping->flags;
}

void uwf_feedback_give_blocks(size_t count)
{
	// Any feature that is new will do, and libFuzzer makes one of each of these values.
	static const uint8_t buckets[] = {1, 2, 3, 4, 8, 16, 32, 128};
	static size_t given_count;
	for (size_t i = 0; i < uwf_min(count, BLOCKS_A_RUN_MAX); i++, given_count++)
		counters[COUNTER_COUNT + given_count % COUNTER_COUNT] =
			buckets[given_count / COUNTER_COUNT % UWF_COUNT(buckets)];
}

void uwf_feedback_give(const struct uwf_snapshot *snapshot, const struct uwf_result *result)
{
	if (!result) {
		mark(FEATURE_NONE, 0, 0);
		return;
	}
	size_t count = result->frame_count;
	mark(FEATURE_DEPTH, result->verdict,
	     count <= EXACT_DEPTH_MAX ? count : EXACT_DEPTH_MAX + (uint64_t)__builtin_clzll(count));
	mark(FEATURE_SITE, result->verdict, result->site_key);
	if (count)
		mark(FEATURE_LAST_FRAME, uwf_mix(result->verdict, result->site_key) >> 56,
		     place_kind(snapshot->layout, result->frames[count - 1].pc));
}
