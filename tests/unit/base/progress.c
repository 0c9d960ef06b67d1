#include "base/progress.h"
#include "tests/unit/sample.h"

static void expect(struct uwf_progress *progress, const char *unit, uint64_t done, uint64_t total,
		   double now, const char *wanted)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_progress_note(progress, unit, done, total, now);
	uwf_progress_describe(progress, now, &text);
	assert_string_equal(uwf_bytes_text(&text), wanted);
}

static void each_phase_has_its_own_rate(void **state)
{
	(void)state;
	struct uwf_progress progress = {0};
	expect(&progress, "cases", 1, 1001, 500, "1 of 1001 cases");
	expect(&progress, "cases", 101, 1001, 510, "101 of 1001 cases, 10 a second, 90 s left");
	expect(&progress, "files", 200, 1001, 600, "200 of 1001 files");
	expect(&progress, "files", 600, 1001, 601, "600 of 1001 files, 400 a second, 1 s left");
	// A second source starts the same count again, or has another total.
	expect(&progress, "files", 1, 1001, 700, "1 of 1001 files");
	expect(&progress, "files", 1001, 1001, 702, "1001 of 1001 files, 500 a second");
	expect(&progress, "files", 1002, 0, 800, "1002 files");
	expect(&progress, "files", 1007, 0, 802, "1007 files, 2.5 a second");
}

static void slow_work_is_told_in_minutes_and_hours(void **state)
{
	(void)state;
	struct uwf_progress progress = {0};
	expect(&progress, "signals", 0, 1000, 0, "0 of 1000 signals");
	expect(&progress, "signals", 0, 1000, 5, "0 of 1000 signals");
	expect(&progress, "signals", 1, 1000, 10, "1 of 1000 signals, 0.10 a second, 2.8 h left");
	expect(&progress, "signals", 100, 1000, 100,
	       "100 of 1000 signals, 1.0 a second, 15 min left");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_phase_has_its_own_rate),
		cmocka_unit_test(slow_work_is_told_in_minutes_and_hours),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
