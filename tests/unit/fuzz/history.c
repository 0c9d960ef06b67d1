#include "fuzz/output/history.h"

#include "tests/unit/sample.h"

static void a_week_leaves_few_samples_and_its_totals(void **state)
{
	(void)state;
	enum { WEEK_TENTHS = 7 * 24 * 3600 * 10 };
	UWF_AUTO(uwf_history_deinit) struct uwf_history history;
	uwf_history_init(&history);
	for (uint64_t i = 1; i <= WEEK_TENTHS; i++)
		uwf_history_add_sample(&history, (struct uwf_history_sample){(double)i / 10, i, i});
	assert_in_range(history.sample_count, 400, 600);
	assert_int_equal(history.samples[1].execs, 1);
	assert_int_equal(uwf_history_last(&history)->execs, WEEK_TENTHS);
}

static void names_that_are_not_utf8_come_back_whole(void **state)
{
	(void)state;
	UWF_AUTO(uwf_history_deinit) struct uwf_history saved;
	UWF_AUTO(uwf_history_deinit) struct uwf_history loaded = {0};
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	uwf_history_init(&saved);
	saved.target = uwf_alloc_string("caf\xe9\n");
	saved.seed = UINT64_MAX;
	uwf_history_add_sighting(&saved, "\xff:crash", 1.5);
	uwf_history_add_sighting(&saved, "\xff:crash", 2.5);
	for (int i = 0; i < 2; i++)
		assert_null(uwf_history_save(&saved, "found"));
	assert_null(uwf_history_list("found", &paths));
	assert_int_equal(paths.count, 1);
	assert_null(uwf_history_load(paths.items[0], &loaded));
	assert_string_equal(loaded.name, saved.name);
	assert_string_equal(loaded.target, saved.target);
	assert_null(loaded.library);
	assert_int_equal(loaded.seed, UINT64_MAX);
	assert_int_equal(loaded.sighting_count, 2);
	assert_string_equal(loaded.sightings[0].signature, "\xff:crash");
	assert_true(loaded.sightings[0].seconds == 1.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_week_leaves_few_samples_and_its_totals),
		cmocka_unit_test(names_that_are_not_utf8_come_back_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
