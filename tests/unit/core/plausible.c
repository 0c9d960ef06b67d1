#include "core/runtime/plausible.h"

#include "tests/unit/sample.h"

#define DATA_START UINT64_C(0x9000000)
#define DATA_END (DATA_START + 0x4000)

struct surroundings {
	bool is_in_module, has_guard, has_sp;
};

/** Whether, in place, a word can be edited in a mapping that ends with the thread's data. */
static bool can_edit(struct surroundings around)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	const struct uwf_mapping guard = {
		{DATA_START - UWF_PAGE_SIZE, UWF_PAGE_SIZE}, 0, 0, UWF_NO_PLACEMENT, ""};
	const struct uwf_mapping data = {uwf_range_between(DATA_START, DATA_END), 0,
					 UWF_MAP_READ | UWF_MAP_WRITE,
					 around.is_in_module ? 0 : UWF_NO_PLACEMENT, ""};
	assert_true(!around.has_guard || uwf_layout_add_mapping(snapshot->layout, &guard));
	assert_true(uwf_layout_add_mapping(snapshot->layout, &data));
	if (around.has_sp)
		uwf_regs_set(&snapshot->regs, snapshot->arch->sp_reg, DATA_START + 0x100);
	const struct uwf_runtime_facts facts = {uwf_range_between(DATA_END - 0x400, DATA_END),
						true};
	struct uwf_edit edit = uwf_edit_word(DATA_START + 0x1000, 0, UWF_CLASS_MANUAL);
	return uwf_edit_can_happen(snapshot, &facts, &edit);
}

static void a_threads_stack_ends_with_its_data(void **state)
{
	(void)state;
	assert_true(can_edit((struct surroundings){.has_sp = true}));
	assert_true(can_edit((struct surroundings){.has_guard = true}));
}

static void global_data_that_ends_with_a_threads_data_is_no_stack(void **state)
{
	(void)state;
	assert_false(can_edit((struct surroundings){0}));
	assert_false(can_edit((struct surroundings){.is_in_module = true, .has_guard = true}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_threads_stack_ends_with_its_data),
		cmocka_unit_test(global_data_that_ends_with_a_threads_data_is_no_stack),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
