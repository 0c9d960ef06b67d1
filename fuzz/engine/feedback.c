#include "fuzz/engine/feedback.h"

#include "base/random.h"

// libFuzzer clears and scans these for every input, so each one costs time.
enum { COUNTER_COUNT = 1024, EXACT_DEPTH_MAX = 32, BLOCKS_A_RUN_MAX = 4 };
enum { STALE_RUN_COUNT = 4096, NEWS_MAX = 2 * BLOCKS_A_RUN_MAX };
enum feature { FEATURE_NONE, FEATURE_DEPTH, FEATURE_SITE, FEATURE_LAST_FRAME };

__attribute__((
	used, aligned(64),
	section("__libfuzzer_extra_counters"))) static volatile uint8_t counters[2 * COUNTER_COUNT];

static struct {
	/** For each counter, the value that it was last given. */
	uint8_t values[2 * COUNTER_COUNT];
	uint64_t stale_run_count;
	/** The first counters to get a new value since it was last stale. */
	uint16_t news[NEWS_MAX];
	size_t news_count;
} history;

bool uwf_feedback_is_stale(void)
{
	return history.stale_run_count > STALE_RUN_COUNT;
}

static void set_counter(size_t index, uint8_t value)
{
	counters[index] = value;
	if (history.values[index] == value)
		return;
	history.values[index] = value;
	if (uwf_feedback_is_stale())
		history.news_count = 0;
	history.stale_run_count = 0;
	if (history.news_count < NEWS_MAX)
		history.news[history.news_count++] = (uint16_t)index;
}

void uwf_feedback_repeat(void)
{
	UWF_EACH(index, history.news, history.news_count)
		counters[*index] = history.values[*index];
}

static void mark(enum feature feature, uint64_t verdict, uint64_t value)
{
	set_counter(uwf_mix((uint64_t)feature << 56 | verdict << 48, value) % COUNTER_COUNT, 1);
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
		set_counter(COUNTER_COUNT + given_count % COUNTER_COUNT,
			    buckets[given_count / COUNTER_COUNT % UWF_COUNT(buckets)]);
}

void uwf_feedback_give(const struct uwf_snapshot *snapshot, const struct uwf_result *result)
{
	history.stale_run_count++;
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
