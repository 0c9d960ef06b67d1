#include "fuzz/sweep/handler/bursts.h"

#include "tests/unit/sample.h"

/** The gap after a burst of an hour that met no generated code, in whole hours. */
static int gap_after(unsigned idle_count, double idle_hours)
{
	double now = uwf_clock_seconds();
	struct uwf_burst burst = {.is_on = true,
				  .started = now - 3600,
				  .idle_count = idle_count,
				  .idle_since = now - idle_hours * 3600};
	uwf_burst_end(&burst);
	return (int)((burst.due - now) / 3600);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gaps_double_while_a_thread_is_idle),
		cmocka_unit_test(a_slow_start_does_not_hide_a_thread_for_long),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
