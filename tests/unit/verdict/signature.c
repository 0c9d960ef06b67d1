#include "verdict/signature.h"

#include "tests/unit/sample.h"

#include <stdlib.h>

#define SITE(module, symbol)                                                \
	{                                                                   \
		module, symbol, .offset = 0x1234, .function_offset = 0x1200 \
	}

static void assert_signature(enum uwf_verdict verdict, char *subject, struct uwf_site *sites,
			     size_t count, const char *wanted)
{
	struct uwf_result result = {verdict, .sites = sites, .site_count = count,
				    .subject = subject};
	uwf_result_sign(&result, "t");
	assert_string_equal(result.signature ? result.signature : "none", wanted);
	free(result.signature);
}

static void it_has_three_functions_without_compiler_suffixes(void **state)
{
	(void)state;
	struct uwf_site sites[] = {SITE("a.so", "step.isra.0"), SITE("a.so", ""),
				   SITE("a.so", "walk"), SITE("a.so", "top")};
	assert_signature(UWF_VERDICT_CRASH, NULL, sites, 4, "t:crash:step,a.so+0x1200,walk");
	assert_signature(UWF_VERDICT_UNSAFE, "malloc", sites, 1, "t:unsafe:malloc:step");
	assert_signature(UWF_VERDICT_STACK, NULL, sites, 4, "t:stack:step");
	assert_signature(UWF_VERDICT_HANG, NULL, sites, 4, "t:hang");
	assert_signature(UWF_VERDICT_LOOP, NULL, NULL, 0, "t:loop");
}

static void libc_counts_only_if_there_is_nothing_else(void **state)
{
	(void)state;
	struct uwf_site sites[] = {SITE("libc.so.6", "raise"), SITE("libc.so.6", "abort"),
				   SITE("a.so", "walk"), SITE("libc.so.6", "qsort")};
	assert_signature(UWF_VERDICT_CRASH, NULL, sites, 4, "t:crash:walk");
	assert_signature(UWF_VERDICT_CRASH, NULL, sites, 2, "t:crash:abort");
}

static void only_a_failure_has_one(void **state)
{
	(void)state;
	assert_signature(UWF_VERDICT_OK, NULL, NULL, 0, "none");
	assert_signature(UWF_VERDICT_INCOMPLETE, "x", NULL, 0, "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_has_three_functions_without_compiler_suffixes),
		cmocka_unit_test(libc_counts_only_if_there_is_nothing_else),
		cmocka_unit_test(only_a_failure_has_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
