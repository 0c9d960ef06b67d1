#include "core/arch/rebase.h"
#include "core/view.h"
#include "tests/unit/sample.h"

#define CODE UINT64_C(0xaaaae0730000)
#define STACK UINT64_C(0xffffffffe000)
#define OWN UINT64_C(0x5500001000)
#define SIGNATURE (UINT64_C(0x2a35) << 48)

static struct uwf_snapshot *server_snapshot(void)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_create(&uwf_arch_aarch64);
	snapshot->layout = uwf_layout_create();
	const uint64_t starts[] = {0x400000, CODE, STACK},
		       words[] = {CODE | SIGNATURE, UINT64_MAX, 0x400010};
	for (size_t i = 0; i < UWF_COUNT(starts); i++)
		uwf_layout_add_mapping(
			snapshot->layout,
			&(struct uwf_mapping){
				{starts[i], 0x2000}, 0, UWF_MAP_READ, UWF_NO_PLACEMENT, ""});
	uwf_memory_add(&snapshot->memory, (struct uwf_range){STACK, sizeof(words)},
		       (const uint8_t *)words);
	uwf_regs_set(&snapshot->regs, snapshot->arch->sp_reg, STACK);
	return snapshot;
}

static void addresses_move_below_47_bits_and_back(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = server_snapshot();
	UWF_AUTO(uwf_rebase_deinit) struct uwf_rebase rebase;
	uwf_rebase_init(&rebase, snapshot, OWN);
	const uint64_t moving[] = {OWN, CODE - 8, CODE, STACK, STACK + 0x1fff};
	uint64_t last = 0;
	for (size_t i = 0; i < UWF_COUNT(moving); i++) {
		uint64_t moved = uwf_rebase_forth(&rebase, moving[i]);
		assert_in_range(moved, last + 1, UINT64_C(1) << 46);
		assert_int_not_equal(moved, moving[i]);
		assert_int_equal((uint32_t)moved, (uint32_t)moving[i]);
		assert_int_equal(uwf_rebase_back(&rebase, moved), moving[i]);
		last = moved;
	}
	// A read may run off the end of the highest stack.
	assert_int_equal(uwf_rebase_back(&rebase, last + 1), UINT64_C(1) << 48);
	const uint64_t staying[] = {0,		0x97700,	0x400010, 0xc00000000000,
				    UINT64_MAX, -UINT64_C(4096)};
	for (size_t i = 0; i < UWF_COUNT(staying); i++) {
		assert_int_equal(uwf_rebase_forth(&rebase, staying[i]), staying[i]);
		assert_int_equal(uwf_rebase_back(&rebase, staying[i]), staying[i]);
	}
}

static void a_moved_case_reads_as_the_recorded_one(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = server_snapshot();
	UWF_AUTO(uwf_rebase_deinit) struct uwf_rebase rebase;
	uwf_rebase_init(&rebase, snapshot, OWN);
	UWF_AUTO(uwf_layout_unrefp)
	struct uwf_layout *layout = uwf_rebase_layout(&rebase, snapshot->layout);
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *moved = uwf_rebase_snapshot(&rebase, snapshot, layout);
	struct uwf_edits edits = {1, {uwf_edit_word(STACK + 24, STACK, 0)}}, moved_edits;
	uwf_rebase_edits(&rebase, snapshot->layout, &edits, &moved_edits);
	struct uwf_snapshot view;
	uwf_view_init(&view, moved, &moved_edits, 0);
	uint64_t sp = uwf_snapshot_sp(&view), words[4];
	assert_int_equal(uwf_snapshot_read(&view, sp, words, sizeof(words)), UWF_MEM_PRESENT);
	const uint64_t expected[] = {layout->mappings[1].range.start | SIGNATURE, UINT64_MAX,
				     0x400010, sp};
	assert_memory_equal(words, expected, sizeof(words));
	assert_int_equal(uwf_rebase_back(&rebase, words[0]), CODE | SIGNATURE);
	assert_int_equal(uwf_snapshot_sp(snapshot), STACK);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_move_below_47_bits_and_back),
		cmocka_unit_test(a_moved_case_reads_as_the_recorded_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
