#include "core/view.h"
#include "tests/unit/sample.h"

static enum uwf_mem_status status_at(const struct uwf_snapshot *snapshot, uint64_t addr)
{
	uint64_t word;
	return uwf_snapshot_read(snapshot, addr, &word, sizeof(word));
}

static void every_address_is_present_unmapped_or_uncaptured(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	assert_int_equal(status_at(snapshot, SAMPLE_SP + 56), UWF_MEM_PRESENT);
	assert_int_equal(status_at(snapshot, SAMPLE_SP + 57), UWF_MEM_UNCAPTURED);
	assert_int_equal(status_at(snapshot, SAMPLE_STACK - 8), UWF_MEM_UNCAPTURED);
	assert_int_equal(status_at(snapshot, SAMPLE_STACK - 0x10001), UWF_MEM_UNMAPPED);
	assert_int_equal(status_at(snapshot, SAMPLE_CODE), UWF_MEM_PRESENT);
	assert_int_equal(status_at(snapshot, SAMPLE_CODE + UWF_PAGE_SIZE - 4), UWF_MEM_UNCAPTURED);
	assert_int_equal(status_at(snapshot, SAMPLE_GUARD), UWF_MEM_UNMAPPED);
	assert_int_equal(status_at(snapshot, UINT64_MAX - 3), UWF_MEM_UNMAPPED);
}

static void a_fault_outranks_a_gap(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	assert_int_equal(status_at(snapshot, SAMPLE_STACK_END - 4), UWF_MEM_UNMAPPED);
}

static void a_partial_layout_knows_only_that_null_is_unmapped(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	snapshot->layout->partial = true;
	assert_int_equal(status_at(snapshot, 0x423), UWF_MEM_UNMAPPED);
	assert_int_equal(status_at(snapshot, 0x97700), UWF_MEM_UNCAPTURED);
	assert_int_equal(status_at(snapshot, UINT64_C(1) << 63), UWF_MEM_UNMAPPED);
}

static void reads_see_edits_in_order(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = sample_snapshot(0x1111111111111111);
	struct uwf_edits edits = {3,
				  {uwf_edit_word(SAMPLE_SP + 4, 0x2222222222222222, 0),
				   {UWF_EDIT_MEM, 0, 1, SAMPLE_SP + 7, 0x33},
				   uwf_edit_word(SAMPLE_SP + 64, 9, 0)}};
	struct uwf_snapshot view;
	uwf_view_init(&view, snapshot, &edits, 0);
	uint64_t word;
	assert_true(uwf_view_peek_word(&view, SAMPLE_SP, &word));
	assert_int_equal(word, 0x3322222211111111);
	assert_true(uwf_view_peek_word(&view, SAMPLE_SP + 64, &word));
	assert_int_equal(word, 9);
}

static void a_gap_in_a_module_names_its_page(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	struct uwf_gap gap = {0};
	snapshot->gap = &gap;
	status_at(snapshot, SAMPLE_CODE + UWF_PAGE_SIZE - 4);
	assert_true(gap.found);
	assert_int_equal(gap.placement, 0);
	assert_int_equal(gap.file_off, UWF_PAGE_SIZE);
}

static void unknown_registers_hold_filler_and_delivered_ones_win(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	uwf_regs_set(&snapshot->delivered_regs, snapshot->arch->pc_reg, 0x42);
	struct uwf_snapshot view;
	uwf_view_init(&view, snapshot, &(struct uwf_edits){0}, 0xa5);
	assert_int_equal(uwf_snapshot_reg(&view, 0), 0xa5a5a5a5a5a5a5a5);
	assert_false(uwf_regs_has(&view.regs, 0));
	assert_int_equal(uwf_snapshot_pc(&view), 0x42);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_address_is_present_unmapped_or_uncaptured),
		cmocka_unit_test(a_fault_outranks_a_gap),
		cmocka_unit_test(a_partial_layout_knows_only_that_null_is_unmapped),
		cmocka_unit_test(reads_see_edits_in_order),
		cmocka_unit_test(a_gap_in_a_module_names_its_page),
		cmocka_unit_test(unknown_registers_hold_filler_and_delivered_ones_win),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
