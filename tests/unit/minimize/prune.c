#include "minimize/prune.h"
#include "corpus/pack_check.h"
#include "corpus/store.h"
#include "corpus/writer.h"
#include "tests/unit/sample.h"

// More than one pack holds.
enum { ORIGIN_COUNT = 10000 };

static struct uwf_id add(const char *path, uint64_t seed, uint64_t run, uint64_t origin_count)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(seed);
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = uwf_case_create(snapshot);
	for (uint64_t i = 0; i < origin_count; i++)
		uwf_origins_add(&kase->origins,
				&(struct uwf_origin){"rr", "trace", run, i, 1, 1, NULL});
	UWF_AUTO(uwf_writer_deinit) struct uwf_writer writer = {.corpus_path = path};
	assert_succeeds(uwf_writer_add(&writer, kase));
	assert_succeeds(uwf_writer_flush(&writer));
	return snapshot->id;
}

static void keep_only(const char *path, struct uwf_id id, size_t origin_count)
{
	UWF_AUTO(uwf_corpus_closep) struct uwf_corpus *corpus = NULL;
	assert_succeeds(uwf_corpus_open(path, &sample_observer, &corpus));
	struct uwf_selection selection = {.kept_ids = &id, .kept_count = 1, .case_count = 2};
	assert_succeeds(uwf_prune_in_place(corpus, &selection, path, &sample_observer));

	UWF_AUTO(uwf_corpus_closep) struct uwf_corpus *pruned = NULL;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	assert_succeeds(uwf_corpus_open(path, &sample_observer, &pruned));
	assert_int_equal(uwf_corpus_count(pruned), 1);
	assert_succeeds(uwf_corpus_find(pruned, uwf_id_format(&id).text, &kase));
	assert_int_equal(kase->origins.count, origin_count);
	assert_true(uwf_corpus_load_modules(pruned, kase));
	assert_int_equal(sample_problem_count, 0);
}

static void origins_from_every_pack_are_kept(void **state)
{
	(void)state;
	add("origins", 1, 1, ORIGIN_COUNT);
	add("origins", 2, 2, 1);
	keep_only("origins", add("origins", 1, 3, 5), ORIGIN_COUNT + 5);
}

static void an_old_pack_that_is_written_again_stays(void **state)
{
	(void)state;
	add("again", 2, 2, 1);
	keep_only("again", add("again", 1, 1, 1), 1);
}

static void a_well_named_pack_with_a_wrong_id_is_damaged(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(1);
	struct uwf_pack_builder builder = {0};
	uwf_pack_builder_add(&builder, snapshot,
			     &(struct uwf_origin){"rr", "trace", 1, 1, 1, 1, NULL});
	builder.entries.data[0] ^= 1;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	uwf_pack_builder_finish(&builder, &file);
	assert_succeeds(uwf_store_put_pack("wrong-id", &file));
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	assert_succeeds(uwf_store_list_packs("wrong-id", &paths));
	UWF_AUTO(uwf_checked_pack_deinit) struct uwf_checked_pack pack;
	assert_fails_with(uwf_checked_pack_init(&pack, paths.items[0]), "does not match its id");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(origins_from_every_pack_are_kept),
		cmocka_unit_test(an_old_pack_that_is_written_again_stays),
		cmocka_unit_test(a_well_named_pack_with_a_wrong_id_is_damaged),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
