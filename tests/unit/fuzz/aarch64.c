#include "core/arch/arch_aarch64.h"
#include "core/view.h"
#include "fuzz/mutations/mutator.h"
#include "tests/unit/sample.h"

#define TRAMPOLINE UINT64_C(0x900000)
#define RETURN_ADDR (SAMPLE_CODE + 0x40)

enum { ROUND_COUNT = 2000 };

/** The sample's mappings, with two frame records on its stack and qemu's page for the trampoline.
 */
static struct uwf_snapshot *aarch64_snapshot(void)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *sample = sample_snapshot(0);
	struct uwf_snapshot *snapshot = uwf_snapshot_create(&uwf_arch_aarch64);
	snapshot->layout = uwf_layout_clone(sample->layout);
	uwf_memory_add(&snapshot->layout->memory,
		       (struct uwf_range){TRAMPOLINE, UWF_AARCH64_SIGRETURN_SIZE},
		       (const uint8_t *)UWF_AARCH64_SIGRETURN);
	const uint64_t words[] = {SAMPLE_SP + 16, RETURN_ADDR, 0, RETURN_ADDR};
	uwf_memory_add(&snapshot->memory, (struct uwf_range){SAMPLE_SP, sizeof(words)},
		       (const uint8_t *)words);
	for (unsigned reg = 0; reg <= UWF_AARCH64_PSTATE; reg++)
		uwf_regs_set(&snapshot->regs, reg, 0x100 + (uint64_t)reg * 16);
	uwf_regs_set(&snapshot->regs, UWF_AARCH64_PC, SAMPLE_CODE);
	uwf_regs_set(&snapshot->regs, UWF_AARCH64_SP, SAMPLE_SP);
	uwf_regs_set(&snapshot->regs, UWF_AARCH64_FP, SAMPLE_SP);
	return snapshot;
}

/** How many of the mutation's results @is_wanted. Each must be valid and plausible. */
static size_t count_results(const struct uwf_mutation *mutation,
			    bool (*is_wanted)(const struct uwf_snapshot *view))
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = aarch64_snapshot();
	UWF_AUTO(uwf_aim_deinit) struct uwf_aim aim = {0};
	uwf_aim_guess(&aim, snapshot);
	struct uwf_random random = {1};
	size_t count = 0;
	for (int round = 0; round < ROUND_COUNT; round++) {
		struct uwf_edits edits = {0};
		struct uwf_snapshot view;
		mutation->apply(&(struct uwf_mutant){snapshot, &aim, &edits, &random});
		assert_int_not_equal(uwf_edits_grade(&edits), UWF_GRADE_CORRUPT);
		for (size_t i = 0; i < edits.count; i++)
			assert_true(uwf_edit_is_valid(&edits.items[i], snapshot->arch));
		uwf_view_init(&view, snapshot, &edits, 0);
		count += is_wanted(&view);
	}
	return count;
}

static uint64_t word_at(const struct uwf_snapshot *view, uint64_t addr)
{
	uint64_t word = 0;
	uwf_view_peek_word(view, addr, &word);
	return word;
}

static bool returns_to_itself(const struct uwf_snapshot *view)
{
	return view->regs.value[UWF_AARCH64_LR] == uwf_snapshot_pc(view);
}

static bool has_record_that_leads_back(const struct uwf_snapshot *view)
{
	return word_at(view, SAMPLE_SP + 16) == SAMPLE_SP;
}

static bool has_signed_return_addr(const struct uwf_snapshot *view)
{
	uint64_t word = word_at(view, SAMPLE_SP + 8);
	return word != RETURN_ADDR && (word & ~UWF_AARCH64_SIGNATURE_MASK) == RETURN_ADDR;
}

static bool has_changed_pc(const struct uwf_snapshot *view)
{
	return uwf_snapshot_pc(view) != SAMPLE_CODE;
}

static void the_link_register_records_and_signatures_are_bent(void **state)
{
	(void)state;
	assert_true(count_results(&uwf_mutation_link_register, returns_to_itself));
	assert_true(count_results(&uwf_mutation_frame_record, has_record_that_leads_back));
	assert_true(count_results(&uwf_mutation_signature, has_signed_return_addr));
	assert_false(count_results(&uwf_mutation_signature, has_changed_pc));
}

static bool is_under_a_faithful_frame(const struct uwf_snapshot *view)
{
	uint64_t frame = uwf_snapshot_sp(view), regs = frame + UWF_AARCH64_FRAME_REGS;
	return uwf_snapshot_pc(view) == TRAMPOLINE &&
	       view->regs.value[UWF_AARCH64_LR] == TRAMPOLINE && frame % 16 == 0 &&
	       frame + UWF_AARCH64_FRAME_SIZE <= SAMPLE_SP &&
	       word_at(view, regs + UWF_AARCH64_PC * UWF_WORD_SIZE) == SAMPLE_CODE &&
	       word_at(view, regs + UWF_AARCH64_SP * UWF_WORD_SIZE) == SAMPLE_SP &&
	       word_at(view, regs + 19 * UWF_WORD_SIZE) == 0x100 + 19 * 16 &&
	       word_at(view, frame + UWF_AARCH64_FRAME_RECORDS) == UWF_FPSIMD_HEADER;
}

static bool returns_to_the_trampoline(const struct uwf_snapshot *view)
{
	return word_at(view, SAMPLE_SP + 8) == TRAMPOLINE;
}

static void a_signal_frame_is_pushed_as_the_kernel_does(void **state)
{
	(void)state;
	assert_true(count_results(&uwf_mutation_sigreturn, is_under_a_faithful_frame));
	assert_true(count_results(&uwf_mutation_sigreturn, returns_to_the_trampoline));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_link_register_records_and_signatures_are_bent),
		cmocka_unit_test(a_signal_frame_is_pushed_as_the_kernel_does),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
