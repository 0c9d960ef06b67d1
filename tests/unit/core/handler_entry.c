#include "core/handler_entry.h"
#include "tests/unit/sample.h"

static const struct uwf_handler_entry given = {
	.run = 7,
	.event = 625,
	.pid = 10,
	.tid = 11,
	.thread_count = 2,
	.switches_stack = true,
	.handler_addr = SAMPLE_CODE,
	.mask = 1 << 26,
	.fault_actions[UWF_FAULT_SIGNAL_COUNT - 1] = {SAMPLE_CODE + 16, 4, SAMPLE_CODE + 32, 8},
	.name = "on_sample",
	.trace_path = "/traces/first",
};

static void an_entry_survives_a_copy_of_its_snapshot(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	static struct uwf_handler_entry found;
	assert_false(uwf_handler_entry_find(snapshot, &found));
	uwf_handler_entry_put(&given, snapshot);
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *copy = uwf_snapshot_clone(snapshot);
	assert_true(uwf_handler_entry_find(copy, &found));
	assert_memory_equal(&found, &given, sizeof(given));
}

static void a_cut_entry_is_none(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *whole = sample_snapshot(0);
	uwf_handler_entry_put(&given, whole);
	struct uwf_reader records =
		uwf_reader_over(whole->unknown_records.data, whole->unknown_records.size);
	struct uwf_record record;
	assert_true(uwf_record_next(&records, &record));
	// Release 0.1.0 wrote neither the walkers nor the byte before them.
	size_t released_size = record.body.size - sizeof(given.walkers) - 1;
	for (size_t size = 0; size < record.body.size; size++) {
		UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *cut = sample_snapshot(0);
		uwf_record_put(&cut->unknown_records, record.tag, record.body.data, size);
		struct uwf_handler_entry found;
		assert_int_equal(uwf_handler_entry_find(cut, &found), size == released_size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_entry_survives_a_copy_of_its_snapshot),
		cmocka_unit_test(a_cut_entry_is_none),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
