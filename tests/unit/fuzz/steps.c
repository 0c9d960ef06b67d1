#include "fuzz/mutations/steps.h"
#include "tests/unit/sample.h"

enum { BODY_COUNT = 30, BASE_COUNT = BODY_COUNT + 3, ROUND_COUNT = 3000 };

/** An instant in the function that @caller_pc called, with @frame_size bytes under @base_addr. */
static struct uwf_snapshot *stepped(uint64_t caller_pc, uint64_t base_addr, uint64_t frame_size)
{
	struct uwf_snapshot *snapshot = sample_snapshot(0);
	uwf_regs_set(&snapshot->regs, snapshot->arch->sp_reg, base_addr - frame_size);
	*UWF_APPEND(snapshot->true_frames, snapshot->true_frame_count) =
		(struct uwf_true_frame){SAMPLE_CODE + 0x10, base_addr - frame_size, true};
	*UWF_APPEND(snapshot->true_frames, snapshot->true_frame_count) =
		(struct uwf_true_frame){caller_pc, base_addr, false};
	return snapshot;
}

static void a_long_body_does_not_crowd_out_the_prologue(void **state)
{
	(void)state;
	// A sample, another function, a first instruction, and then the body.
	struct uwf_snapshot *bases[BASE_COUNT] = {sample_snapshot(0),
						  stepped(SAMPLE_CODE + 0x40, SAMPLE_SP + 32, 8),
						  stepped(SAMPLE_CODE + 0x20, SAMPLE_SP + 32, 8)};
	UWF_AUTO(uwf_steps_deinit) struct uwf_steps steps = {0};
	for (size_t i = 0; i < BASE_COUNT; i++) {
		if (!bases[i])
			bases[i] = stepped(SAMPLE_CODE + 0x20, SAMPLE_SP + 32, 32);
		uwf_steps_add(&steps, bases[i], i);
	}
	uwf_steps_finish(&steps);
	struct uwf_random random = {1};
	size_t near[BASE_COUNT] = {0}, anywhere[BASE_COUNT] = {0};
	for (int round = 0; round < ROUND_COUNT; round++) {
		near[uwf_steps_pick(&steps, bases[BASE_COUNT - 1], &random)]++;
		anywhere[uwf_steps_pick(&steps, NULL, &random)]++;
		assert_int_equal(uwf_steps_pick(&steps, bases[1], &random), 1);
	}
	assert_int_equal(near[0] + near[1] + anywhere[0], 0);
	assert_in_range(near[2], ROUND_COUNT * 4 / 10, ROUND_COUNT * 6 / 10);
	assert_in_range(anywhere[1], ROUND_COUNT * 4 / 10, ROUND_COUNT * 6 / 10);
	for (size_t i = 0; i < BASE_COUNT; i++) {
		assert_true(i < 2 || near[i]);
		uwf_snapshot_unref(bases[i]);
	}
}

static void edits_follow_the_frame_and_leave_pc_and_sp_alone(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *body = stepped(SAMPLE_CODE + 0x20, SAMPLE_SP + 32, 32);
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *entry = stepped(SAMPLE_CODE + 0x20, SAMPLE_SP + 48, 8);
	const struct uwf_arch *arch = body->arch;
	struct uwf_edits taken = {0};
	struct uwf_edits given = {4,
				  {uwf_edit_reg(arch->pc_reg, 1, UWF_CLASS_BAD_PC),
				   uwf_edit_reg(arch->sp_reg, 1, UWF_CLASS_JUNK_POINTER),
				   uwf_edit_reg(arch->fp_reg, SAMPLE_SP, UWF_CLASS_CYCLE),
				   uwf_edit_word(SAMPLE_SP + 24, 0x423, UWF_CLASS_BAD_PC)}};
	uwf_steps_carry_edits(&(struct uwf_mutant){entry, &(struct uwf_aim){0}, &taken, NULL},
			      &(struct uwf_mutant){.snapshot = body, .edits = &given});
	assert_int_equal(taken.count, 2);
	assert_int_equal(taken.items[0].value, SAMPLE_SP + 16);
	assert_int_equal(taken.items[1].where, SAMPLE_SP + 40);
	assert_int_equal(taken.items[1].value, 0x423);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_body_does_not_crowd_out_the_prologue),
		cmocka_unit_test(edits_follow_the_frame_and_leave_pc_and_sp_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
