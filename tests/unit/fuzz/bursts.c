#include "fuzz/sweep/handler/bursts.h"

#include "tests/unit/sample.h"

/** The state after a burst of an hour that met no generated code. */
static struct uwf_burst after_idle_burst(unsigned idle_count, double idle_hours)
{
	double now = uwf_clock_seconds();
	struct uwf_burst burst = {.is_on = true,
				  .started = now - 3600,
				  .idle_count = idle_count,
				  .idle_since = now - idle_hours * 3600};
	uwf_burst_end(&burst);
	return burst;
}

/** The gap before the next burst, in whole hours. */
static int gap_after(unsigned idle_count, double idle_hours)
{
	double now = uwf_clock_seconds();
	return (int)((after_idle_burst(idle_count, idle_hours).search_due - now) / 3600);
}

static void gaps_double_while_a_thread_is_idle(void **state)
{
	(void)state;
	assert_int_equal(gap_after(1, 100), 4);
	assert_int_equal(gap_after(2, 100), 8);
}

static void a_slow_start_does_not_hide_a_thread_for_long(void **state)
{
	(void)state;
	assert_int_equal(gap_after(7, 3), 3);
}

static void an_idle_thread_is_sampled_often_but_not_stepped(void **state)
{
	(void)state;
	struct uwf_burst burst = after_idle_burst(2, 100);
	assert_true(burst.due < uwf_clock_seconds() + 0.1);
	uwf_burst_sample(&burst);
	assert_false(burst.is_on);
	assert_true(burst.due < uwf_clock_seconds() + 0.1);
	burst.search_due = uwf_clock_seconds();
	uwf_burst_sample(&burst);
	assert_true(burst.is_on);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gaps_double_while_a_thread_is_idle),
		cmocka_unit_test(a_slow_start_does_not_hide_a_thread_for_long),
		cmocka_unit_test(an_idle_thread_is_sampled_often_but_not_stepped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
