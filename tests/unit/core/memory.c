#include "core/memory.h"
#include "tests/unit/sample.h"

static void adding_fills_only_the_gaps(void **state)
{
	(void)state;
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory memory = {0};
	uwf_memory_add(&memory, (struct uwf_range){12, 2}, (const uint8_t *)"AB");
	uwf_memory_add(&memory, (struct uwf_range){10, 6}, (const uint8_t *)"uvwxyz");
	uwf_memory_add(&memory, (struct uwf_range){UINT64_MAX - 1, 4}, (const uint8_t *)"wrap");
	uint8_t seen[9] = "........";
	uwf_memory_overlay(&memory, (struct uwf_range){9, 8}, seen);
	assert_string_equal((const char *)seen, ".uvAByz.");
	assert_int_equal(uwf_memory_size(&memory), 6);
}

static void a_hole_splits_a_region(void **state)
{
	(void)state;
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory whole = {0};
	UWF_AUTO(uwf_memory_deinit) struct uwf_memory cut = {0};
	uwf_memory_add(&whole, (struct uwf_range){10, 6}, (const uint8_t *)"uvwxyz");
	uwf_memory_add_except(&cut, &whole, (struct uwf_range){11, 3});
	uint8_t seen[7] = "......";
	uwf_memory_overlay(&cut, (struct uwf_range){10, 6}, seen);
	assert_string_equal((const char *)seen, "u...yz");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(adding_fills_only_the_gaps),
		cmocka_unit_test(a_hole_splits_a_region),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
