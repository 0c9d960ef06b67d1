#include "fuzz/mutations/mutator.h"
#include "core/view.h"
#include "tests/unit/sample.h"

/** Stands for a target that reads only the frame record at words 2 and 3. */
static uint64_t read_record(void *snapshot, const struct uwf_edits *edits)
{
	struct uwf_snapshot view;
	uint64_t words[2] = {0};
	uwf_view_init(&view, snapshot, edits, 0);
	uwf_snapshot_read(&view, SAMPLE_SP + 16, words, sizeof(words));
	return uwf_mix(words[0], 3 * words[1]);
}

static void probing_finds_just_the_words_that_are_read(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(SAMPLE_CODE);
	UWF_AUTO(uwf_aim_deinit) struct uwf_aim aim = {0};
	uwf_aim_probe(&aim, snapshot, read_record, snapshot);
	assert_int_equal(aim.places[UWF_ROLE_CODE].count, 2);
	assert_int_equal(aim.places[UWF_ROLE_CODE].items[1].where, SAMPLE_SP + 24);
	assert_int_equal(aim.places[UWF_ROLE_STACK].count, 3);
	assert_int_equal(aim.places[UWF_ROLE_STACK].items[2].where, SAMPLE_SP + 16);
	assert_int_equal(aim.places[UWF_ROLE_OTHER].count, 0);
}

static void mutations_are_valid_plausible_and_of_every_class(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	UWF_AUTO(uwf_aim_deinit) struct uwf_aim aim = {0};
	uwf_aim_guess(&aim, snapshot);
	struct uwf_edits edits = {0};
	struct uwf_mutant mutant = {snapshot, &aim, &edits, &(struct uwf_random){1}};
	size_t counts[256] = {0};
	for (int round = 0; round < 20000; round++) {
		uwf_mutate(&mutant);
		assert_int_not_equal(uwf_edits_grade(&edits), UWF_GRADE_CORRUPT);
		for (size_t i = 0; i < edits.count; i++) {
			assert_true(uwf_edit_is_valid(&edits.items[i], snapshot->arch));
			counts[edits.items[i].class]++;
		}
	}
	assert_true(counts['A'] && counts['C'] && counts['D'] && counts['E']);
}

/** What @edit becomes in a snapshot whose sp is one word higher. */
static struct uwf_edit crossed_over(struct uwf_edit edit)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *first = sample_snapshot(0);
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *second = sample_snapshot(0);
	uwf_regs_set(&second->regs, second->arch->sp_reg, SAMPLE_SP + 8);
	struct uwf_aim aim = {0};
	struct uwf_random random = {1};
	struct uwf_edits given = {1, {edit}}, taken = {0};
	uwf_cross_over(&(struct uwf_mutant){second, &aim, &taken, &random},
		       &(struct uwf_mutant){first, &aim, &given, &random});
	assert_int_equal(taken.count, 1);
	return taken.items[0];
}

static void crossover_moves_stack_addresses_with_sp(void **state)
{
	(void)state;
	struct uwf_edit edit =
		crossed_over(uwf_edit_word(SAMPLE_SP, SAMPLE_SP + 16, UWF_CLASS_CYCLE));
	assert_int_equal(edit.where, SAMPLE_SP + 8);
	assert_int_equal(edit.value, SAMPLE_SP + 24);
}

static void an_edit_of_an_unknown_kind_crosses_over_unchanged(void **state)
{
	(void)state;
	struct uwf_edit edit = crossed_over((struct uwf_edit){200, 'Z', 3, SAMPLE_SP, SAMPLE_SP});
	assert_int_equal(edit.where, SAMPLE_SP);
	assert_int_equal(edit.value, SAMPLE_SP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(probing_finds_just_the_words_that_are_read),
		cmocka_unit_test(mutations_are_valid_plausible_and_of_every_class),
		cmocka_unit_test(crossover_moves_stack_addresses_with_sp),
		cmocka_unit_test(an_edit_of_an_unknown_kind_crosses_over_unchanged),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
