#include "minimize/cover.h"
#include "base/random.h"
#include "tests/unit/sample.h"

/** A set of the features whose bits are in @mask, with the mask as its id. */
static void add(struct uwf_cover *cover, uint64_t mask)
{
	uint64_t features[128];
	size_t count = 0;
	for (uint64_t bit = 0; bit < 128; bit++)
		if (mask >> bit % 64 & 1)
			features[count++] = uwf_mix(0, bit % 64);
	struct uwf_id id = {0};
	uwf_le_store(id.bytes, mask, 8);
	uwf_cover_add(cover, &id, features, count);
}

/** Checks that the chosen sets cover @all, and that none can go. Returns their count. */
static size_t check_choice(const struct uwf_cover *cover, uint64_t all)
{
	UWF_AUTO(uwf_freep) struct uwf_id *ids = NULL;
	size_t count = 0;
	uwf_cover_choose(cover, &ids, &count);
	for (size_t left_out = 0; left_out <= count; left_out++) {
		uint64_t covered = 0;
		for (size_t i = 0; i < count; i++)
			covered |= i == left_out ? 0 : uwf_le_load(ids[i].bytes, 8);
		assert_int_equal(covered == all, left_out == count);
	}
	return count;
}

static void large_sets_replace_small_ones_and_then_go_if_idle(void **state)
{
	(void)state;
	UWF_AUTO(uwf_cover_deinit) struct uwf_cover cover = {0};
	assert_int_equal(check_choice(&cover, 0), 0);
	for (unsigned bit = 0; bit < 6; bit++)
		add(&cover, 1U << bit);
	add(&cover, 036);
	add(&cover, 007);
	add(&cover, 070);
	add(&cover, 070);
	assert_int_equal(cover.set_count, 9);
	assert_int_equal(check_choice(&cover, 077), 2);
}

static void nothing_is_lost_over_the_budget(void **state)
{
	(void)state;
	struct uwf_random random = {1};
	for (size_t round = 0; round < 40; round++) {
		UWF_AUTO(uwf_cover_deinit) struct uwf_cover cover = {.budget_size = round % 2};
		uint64_t all = 0;
		for (size_t i = 0; i < 100 * round; i++) {
			uint64_t mask = UINT64_MAX;
			for (int j = 0; j < 4; j++)
				mask &= uwf_random_next(&random);
			add(&cover, mask);
			all |= mask;
		}
		check_choice(&cover, all);
		assert_true(round % 2 ? cover.set_count <= 64 : cover.set_count >= 50 * round);
	}
}

static void far_apart_features_keep_their_numbers(void **state)
{
	(void)state;
	enum { COUNT = 40000 };
	UWF_AUTO(uwf_cover_deinit) struct uwf_cover cover = {0};
	for (uint64_t i = 0; i < COUNT; i++)
		uwf_cover_add(&cover, &(struct uwf_id){{0}}, (uint64_t[]){uwf_mix(0, i)}, 1);
	for (uint64_t i = 0; i < COUNT / 2; i++)
		uwf_cover_add(&cover, &(struct uwf_id){{1}},
			      (uint64_t[]){uwf_mix(0, i), uwf_mix(0, COUNT - 1 - i)}, 2);
	UWF_AUTO(uwf_freep) struct uwf_id *ids = NULL;
	size_t count = 0;
	uwf_cover_choose(&cover, &ids, &count);
	assert_int_equal(count, COUNT / 2);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(ids[i].bytes[0], 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(large_sets_replace_small_ones_and_then_go_if_idle),
		cmocka_unit_test(nothing_is_lost_over_the_budget),
		cmocka_unit_test(far_apart_features_keep_their_numbers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
