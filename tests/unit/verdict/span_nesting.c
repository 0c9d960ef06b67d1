#include "verdict/span_nesting.h"
#include "tests/unit/sample.h"

/** Each event is four letters: its thread, its time, + or -, and its name. */
static void assert_judged(const char *events, enum uwf_span_fault fault, const char *name)
{
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	UWF_AUTO(uwf_span_checker_deinit) struct uwf_span_checker checker = {0};
	for (const char *at = events; *at; at += at[4] ? 5 : 4) {
		struct uwf_span_event event = {
			.tid = at[0],
			.ns = (uint64_t)(at[1] - '0'),
			.edge = at[2] == '+' ? UWF_SPAN_BEGIN : UWF_SPAN_END,
			.name = uwf_names_intern(&names, at + 3, 1),
		};
		uwf_span_checker_add(&checker, &event);
	}
	struct uwf_span_event culprit;
	assert_int_equal(uwf_span_checker_judge(&checker, &culprit), fault);
	if (name)
		assert_string_equal(culprit.name->text, name);
}

static void sound_spans_pass_in_any_order_of_times(void **state)
{
	(void)state;
	assert_judged("", UWF_SPAN_SOUND, NULL);
	assert_judged("A1+g A2-g A3-f A0+f", UWF_SPAN_SOUND, NULL);
	assert_judged("A0+f A1-f A1+f A1-f", UWF_SPAN_SOUND, NULL);
	assert_judged("A0+f B1+g A2-f B3-g", UWF_SPAN_SOUND, NULL);
}

static void each_fault_is_found_and_named(void **state)
{
	(void)state;
	assert_judged("A0+f A1+g A2-f A3-g", UWF_SPAN_CROSSED, "f");
	assert_judged("A0+g A0+f A1-g A2-f", UWF_SPAN_CROSSED, "g");
	assert_judged("A2+f A1-f", UWF_SPAN_NOT_BEGUN, "f");
	assert_judged("A0+f A1-g A2-f", UWF_SPAN_NOT_BEGUN, "g");
	assert_judged("A0+f A1+g A2-g", UWF_SPAN_NOT_ENDED, "f");
	assert_judged("A0+f B1-f", UWF_SPAN_NOT_ENDED, "f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sound_spans_pass_in_any_order_of_times),
		cmocka_unit_test(each_fault_is_found_and_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
