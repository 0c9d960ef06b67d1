#include "replay/in_place/source/spread.h"

#include "tests/unit/sample.h"

enum { MAX_COUNT = 16, HZ = 100, PROF = 27, URG = 23 };

/** Returns whether it was taken. */
static bool offer(struct uwf_spread *spread, uint32_t signal, uint64_t pc, unsigned tick)
{
	struct uwf_arrival arrival = {signal, pc, (double)tick / HZ};
	if (!uwf_spread_wants(spread, arrival))
		return false;
	uwf_spread_add(spread, arrival);
	uwf_spread_thin(spread, &(size_t){0});
	return true;
}

static void a_run_of_any_length_is_covered_evenly(void **state)
{
	(void)state;
	for (unsigned length = 100; length < 20000; length = length * 3 / 2) {
		struct uwf_spread spread = {.max_count = MAX_COUNT};
		unsigned taken_count = 0, quarters[4] = {0};
		for (unsigned tick = 0; tick < length; tick++)
			taken_count += offer(&spread, PROF, tick, tick);
		UWF_EACH(kept, spread.kept, spread.count)
			quarters[4 * kept->pc / length]++;
		assert_int_equal(spread.count, MAX_COUNT);
		UWF_EACH(count, quarters, UWF_COUNT(quarters))
			assert_in_range(*count, 2, 6);
		assert_in_range(taken_count, MAX_COUNT, 8 * MAX_COUNT);
		uwf_spread_deinit(&spread);
	}
}

static void a_hot_pc_does_not_crowd_out_the_others(void **state)
{
	(void)state;
	struct uwf_spread spread = {.max_count = MAX_COUNT};
	for (unsigned tick = 0; tick < 3000; tick++)
		offer(&spread, PROF, tick % 10 ? 0 : tick, tick);
	assert_in_range(uwf_spread_count_pcs(&spread), MAX_COUNT - 1, MAX_COUNT);
	uwf_spread_deinit(&spread);
}

static void a_rare_signal_stays(void **state)
{
	(void)state;
	struct uwf_spread spread = {.max_count = MAX_COUNT};
	for (unsigned tick = 0; tick < 3000; tick++)
		offer(&spread, tick == 3 ? URG : PROF, tick, tick);
	assert_non_null(UWF_FIND(kept, spread.kept, spread.count, kept->signal == URG));
	uwf_spread_deinit(&spread);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_run_of_any_length_is_covered_evenly),
		cmocka_unit_test(a_hot_pc_does_not_crowd_out_the_others),
		cmocka_unit_test(a_rare_signal_stays),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
