#include "corpus/corpus.h"
#include "capture/capture.h"
#include "tests/unit/sample.h"

enum { SNAPSHOT_COUNT = 20000 };

static void add_range(const char *path, uint64_t run, uint64_t first, uint64_t end)
{
	UWF_AUTO(uwf_capture_deinit) struct uwf_capture capture;
	uwf_capture_init(&capture, path, &(struct uwf_filter){0}, &sample_observer);
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	uwf_bytes_extend(&snapshot->xstate, 1000);
	for (uint64_t i = first; i < end; i++) {
		for (size_t off = 0; off < snapshot->xstate.size; off += 8)
			uwf_le_store(snapshot->xstate.data + off, i, 8);
		assert_succeeds(
			uwf_capture_add(&capture, snapshot,
					&(struct uwf_origin){"rr", "trace", run, i, 1, 1, NULL}));
	}
	assert_succeeds(uwf_capture_flush(&capture));
}

struct walk {
	struct uwf_corpus *corpus;
	uint64_t count;
};

static struct uwf_error *check_next(void *context, struct uwf_case *given)
{
	struct walk *walk = context;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = given;
	assert_int_equal(uwf_le_load(kase->snapshot->xstate.data, 8), walk->count);
	assert_int_equal(kase->origins.count, walk->count < 100 ? 2 : 1);
	assert_int_equal(kase->origins.items[0].event, walk->count);
	if (walk->count++ % 1999)
		return NULL;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *found = NULL;
	UWF_TRY(uwf_corpus_find(walk->corpus, uwf_id_format(&kase->snapshot->id).text, &found));
	assert_memory_equal(found->snapshot->xstate.data, kase->snapshot->xstate.data, 8);
	assert_int_equal(found->origins.count, kase->origins.count);
	return NULL;
}

static void many_packs_keep_order_ids_and_every_origin(void **state)
{
	(void)state;
	add_range("corpus", 1, 0, SNAPSHOT_COUNT);
	add_range("corpus", 2, 0, 100);
	add_range("corpus", 1, 50, 150);
	UWF_AUTO(uwf_corpus_closep) struct uwf_corpus *corpus = NULL;
	assert_succeeds(uwf_corpus_open("corpus", &sample_observer, &corpus));
	assert_int_equal(uwf_corpus_count(corpus), SNAPSHOT_COUNT);
	struct walk walk = {corpus, 0};
	assert_succeeds(uwf_corpus_each(corpus, check_next, &walk));
	assert_int_equal(walk.count, SNAPSHOT_COUNT);
	assert_int_equal(sample_problem_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_packs_keep_order_ids_and_every_origin),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
