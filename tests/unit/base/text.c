#include "base/text.h"
#include "tests/unit/sample.h"

static void numbers_are_decimal_or_hex_and_nothing_else(void **state)
{
	(void)state;
	uint64_t value;
	assert_true(uwf_number_parse("010", &value) && value == 10);
	assert_true(uwf_number_parse("0XfF", &value) && value == 255);
	const char *const bad[] = {"", "-1", " 1", "1x", "0x", "18446744073709551616"};
	for (size_t i = 0; i < UWF_COUNT(bad); i++)
		assert_false(uwf_number_parse(bad[i], &value));
}

static void every_signal_name_parses_back(void **state)
{
	(void)state;
	uint32_t parsed;
	for (uint32_t signal = 1; signal <= UWF_SIGNAL_MAX; signal++)
		assert_true(uwf_signal_parse(uwf_signal_format(signal).text, &parsed) &&
			    parsed == signal);
	assert_true(uwf_signal_parse("rtmin+2", &parsed) && parsed == 36);
	assert_false(uwf_signal_parse("65", &parsed));
	assert_false(uwf_signal_parse("SIG", &parsed));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_decimal_or_hex_and_nothing_else),
		cmocka_unit_test(every_signal_name_parses_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
