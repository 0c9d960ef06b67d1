#include "corpus/case_file.h"
#include "base/random.h"
#include "corpus/digest.h"
#include "tests/unit/sample.h"

static void encode_sample(struct uwf_bytes *out, uint32_t extra_tag)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(7);
	snapshot->has_siginfo = snapshot->knows_signal_stack = true;
	uwf_regs_set(&snapshot->delivered_regs, 0, 4);
	uwf_bytes_put(&snapshot->xstate, "vectors", 7);
	if (extra_tag)
		uwf_record_put(&snapshot->unknown_records, extra_tag, "later", 5);
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = uwf_case_create(snapshot);
	uwf_edits_put(&kase->edits, uwf_edit_word(SAMPLE_SP, 1, UWF_CLASS_CYCLE));
	uwf_origins_add(&kase->origins, &(struct uwf_origin){"rr", "trace", 1, 2, 3, 4, NULL});
	struct uwf_finding finding = {
		"libgcc",
		true,
		"ab",
		100,
		200,
		300,
		UWF_STACK_RESTORED,
		{.subject = "malloc",
		 .verdict = UWF_VERDICT_CRASH,
		 .signature = "libgcc:crash",
		 .frames = &(struct uwf_frame){1, 2},
		 .frame_count = 1,
		 .sites = &(struct uwf_site){"lib.so", "step", 5, 4, NULL, NULL, NULL},
		 .site_count = 1}};
	kase->finding = &finding;
	uwf_case_encode(kase, out);
	kase->finding = NULL;
}

static void assert_round_trip(uint32_t extra_tag)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes first = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes second = {0};
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	encode_sample(&first, extra_tag);
	assert_succeeds(uwf_case_decode(uwf_reader_over(first.data, first.size), &kase));
	uwf_case_encode(kase, &second);
	assert_int_equal(first.size, second.size);
	assert_memory_equal(first.data, second.data, first.size);
	struct uwf_id stored_id = kase->snapshot->id;
	uwf_snapshot_seal(kase->snapshot);
	assert_int_equal(uwf_id_compare(&stored_id, &kase->snapshot->id), 0);
}

static void decoding_then_encoding_is_the_identity(void **state)
{
	(void)state;
	assert_round_trip(0);
}

static void a_skippable_record_survives_and_keeps_the_id(void **state)
{
	(void)state;
	assert_round_trip(0x3f0);
}

static void a_required_record_is_refused(void **state)
{
	(void)state;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes bytes = {0};
	struct uwf_case *kase;
	encode_sample(&bytes, 0x3f1);
	assert_fails_with(uwf_case_decode(uwf_reader_over(bytes.data, bytes.size), &kase), "0x3f1");
}

static void damaged_content_gives_an_error_or_a_usable_case(void **state)
{
	(void)state;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes bytes = {0};
	encode_sample(&bytes, 0);
	struct uwf_random random = {1};
	size_t refused_count = 0;
	for (size_t off = 0; off < bytes.size; off++) {
		uint8_t old = bytes.data[off];
		bytes.data[off] ^= (uint8_t)(1 + uwf_random_below(&random, 255));
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
		UWF_AUTO(uwf_error_destroyp)
		struct uwf_error *err =
			uwf_case_decode(uwf_reader_over(bytes.data, bytes.size), &kase);
		uint8_t word[8];
		assert_true(!err != !kase);
		assert_true(!kase || uwf_snapshot_read(kase->snapshot, SAMPLE_CODE, word, 8) ==
					     UWF_MEM_PRESENT);
		refused_count += err != NULL;
		bytes.data[off] = old;
	}
	assert_true(refused_count > bytes.size / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decoding_then_encoding_is_the_identity),
		cmocka_unit_test(a_skippable_record_survives_and_keeps_the_id),
		cmocka_unit_test(a_required_record_is_refused),
		cmocka_unit_test(damaged_content_gives_an_error_or_a_usable_case),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
