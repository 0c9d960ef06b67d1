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

static void only_a_compilers_suffix_is_cut(void **state)
{
	(void)state;
	static char *const names[][2] = {
		{"runtime.(*unwinder).next", "t:crash:runtime.(*unwinder).next"},
		{"runtime.clone.abi0", "t:crash:runtime.clone.abi0"},
		{"main.coldStart.func1.2", "t:crash:main.coldStart.func1.2"},
		{"main.part", "t:crash:main.part"},
		{"step.cold", "t:crash:step"},
		{"step.part.1.constprop.0.cold", "t:crash:step"},
		{"step.llvm.8812", "t:crash:step"},
		{"nested.0", "t:crash:nested"},
		{"_ZN4core..fmt17h0123E", "t:crash:_ZN4core"},
	};
	for (size_t i = 0; i < UWF_COUNT(names); i++)
		assert_signature(UWF_VERDICT_CRASH, NULL, &(struct uwf_site)SITE("a", names[i][0]),
				 1, names[i][1]);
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
		cmocka_unit_test(only_a_compilers_suffix_is_cut),
		cmocka_unit_test(libc_counts_only_if_there_is_nothing_else),
		cmocka_unit_test(only_a_failure_has_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
