#include "report/describe/compare.h"
#include "core/view.h"
#include "tests/unit/sample.h"

static void append_row(void *text, const struct uwf_difference *row)
{
	uwf_bytes_printf(text, "%s %s: %.19s, %s\n", row->kind, row->place,
			 row->left ? row->left : "-", row->right ? row->right : "-");
}

/** What @more changes in the sample, once it has the vector registers of an AVX-512 CPU. */
static void assert_rows(struct uwf_edit more, const char *expected)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	struct uwf_edits fewer = {1, {{UWF_EDIT_CPU, 0, UWF_WORD_SIZE, 0xe7, 2688}}}, all = fewer;
	assert_true(uwf_edits_put(&all, more));
	struct uwf_snapshot left, right;
	uwf_view_init(&left, snapshot, &fewer, 0);
	uwf_view_init(&right, snapshot, &all, 0);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	struct uwf_comparison comparison = {&left, &right, append_row, &text};
	uwf_compare_state(&comparison);
	uwf_compare_memory(&comparison);
	assert_string_equal(uwf_bytes_text(&text), expected);
}

static void an_edited_lane_shows_with_its_value(void **state)
{
	(void)state;
	assert_rows((struct uwf_edit){UWF_EDIT_VECTOR, 0, UWF_WORD_SIZE, 20 * 8 + 7, 0xab},
		    "vector zmm20 bits 384-511: 0x00000000000000000, "
		    "0x00000000000000ab0000000000000000\n");
}

static void removed_mappings_and_modules_show(void **state)
{
	(void)state;
	assert_rows(
		(struct uwf_edit){UWF_EDIT_UNMAP, 0, UWF_WORD_SIZE, SAMPLE_STACK + 0x1000, 0x1000},
		"mapping 0x7001000-0x7002000: -, unmapped by an edit\n"
		"memory 0x7001800-0x7001840: captured, unmapped\n");
	assert_rows((struct uwf_edit){UWF_EDIT_UNLOAD, 0, UWF_WORD_SIZE, SAMPLE_CODE, 0x3000},
		    "mapping 0x400000-0x403000: -, unmapped by an edit\n"
		    "module /bin/sample: at 0x400000, build-, -\n");
}

static void missing_bytes_of_a_word_are_marked(void **state)
{
	(void)state;
	assert_rows((struct uwf_edit){UWF_EDIT_MEM, 0, 2, SAMPLE_SP - 7, 0x1234},
		    "memory [0x70017f8]: uncaptured, 0x??????????1234??\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_edited_lane_shows_with_its_value),
		cmocka_unit_test(removed_mappings_and_modules_show),
		cmocka_unit_test(missing_bytes_of_a_word_are_marked),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
