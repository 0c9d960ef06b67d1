#include "capture/jit/lookup.h"

#include "tests/unit/sample.h"

static void a_method_goes_by_its_name_with_or_without_its_class(void **state)
{
	(void)state;
	const char *name = "int app.Main.fib(int, long)";
	const char *const names[] = {name, "fib", "Main.fib", "app.Main.fib", "fib(int, long)"};
	const char *const others[] = {"int", "long)", "ib", "fi", "Main", "ain.fib", "fib(int)"};
	UWF_EACH(function, names, UWF_COUNT(names))
		assert_true(uwf_jit_name_matches(name, *function));
	UWF_EACH(function, others, UWF_COUNT(others))
		assert_false(uwf_jit_name_matches(name, *function));
}

static void a_function_goes_by_its_name_and_not_by_its_file(void **state)
{
	(void)state;
	const char *name = "JS:*fib /srv/my app (2)/main.js:1:13";
	const char *const names[] = {name, "fib", "*fib", "JS:*fib"};
	const char *const others[] = {"JS", "JS:^fib", "app", "main", "13"};
	UWF_EACH(function, names, UWF_COUNT(names))
		assert_true(uwf_jit_name_matches(name, *function));
	UWF_EACH(function, others, UWF_COUNT(others))
		assert_false(uwf_jit_name_matches(name, *function));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_method_goes_by_its_name_with_or_without_its_class),
		cmocka_unit_test(a_function_goes_by_its_name_and_not_by_its_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
