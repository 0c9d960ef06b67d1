#include "verdict/confirm.h"

#include "tests/unit/sample.h"

/** The verdict, fault address and second frame of each run in turn. */
struct script {
	struct {
		enum uwf_verdict verdict;
		uint64_t addr, caller_pc;
	} runs[3];
	size_t done;
};

static struct uwf_error *run(void *context, unsigned filler_index, struct uwf_result *result_out)
{
	struct script *script = context;
	size_t index = script->done++;
	assert_int_equal(filler_index, index % 2);
	struct uwf_frame frames[] = {{1, 0}, {script->runs[index].caller_pc, 0}};
	*result_out = (struct uwf_result){
		.verdict = script->runs[index].verdict,
		.fault = {SIGSEGV, SEGV_MAPERR, true, script->runs[index].addr},
		.frames = uwf_alloc_copy(frames, sizeof(frames)),
		.frame_count = 2,
	};
	return NULL;
}

static void assert_confirmed(struct script script, enum uwf_verdict verdict, size_t frame_count,
			     bool has_addr)
{
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	assert_succeeds(uwf_confirm(run, &script, &result));
	assert_int_equal(result.verdict, verdict);
	assert_int_equal(result.frame_count, frame_count);
	assert_int_equal(result.fault.has_addr, has_addr);
}

#define CRASH(addr, caller_pc)                     \
	{                                          \
		UWF_VERDICT_CRASH, addr, caller_pc \
	}

static void runs_that_agree_give_their_verdict(void **state)
{
	(void)state;
	assert_confirmed((struct script){.runs = {CRASH(8, 2), CRASH(8, 2)}}, UWF_VERDICT_CRASH, 2,
			 true);
}

static void a_result_that_follows_the_filler_is_incomplete(void **state)
{
	(void)state;
	assert_confirmed((struct script){.runs = {CRASH(8, 2), {UWF_VERDICT_OK, 8, 2}}},
			 UWF_VERDICT_INCOMPLETE, 2, false);
	assert_confirmed((struct script){.runs = {CRASH(8, 2), CRASH(8, 3)}},
			 UWF_VERDICT_INCOMPLETE, 1, false);
	assert_confirmed((struct script){.runs = {CRASH(8, 2), CRASH(9, 2), CRASH(8, 2)}},
			 UWF_VERDICT_INCOMPLETE, 2, false);
}

static void an_address_that_changes_with_the_process_is_dropped(void **state)
{
	(void)state;
	assert_confirmed((struct script){.runs = {CRASH(8, 2), CRASH(9, 2), CRASH(10, 2)}},
			 UWF_VERDICT_CRASH, 2, false);
}

static void one_hang_of_two_points_to_the_timeout(void **state)
{
	(void)state;
	for (size_t i = 0; i < 2; i++) {
		struct uwf_result pair[2] = {{.verdict = UWF_VERDICT_OK},
					     {.verdict = UWF_VERDICT_OK}};
		pair[i].verdict = UWF_VERDICT_HANG;
		UWF_AUTO(uwf_result_deinit) struct uwf_result result = uwf_results_combine(pair);
		assert_int_equal(result.verdict, UWF_VERDICT_INCOMPLETE);
		assert_non_null(strstr(result.detail, "--timeout"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_that_agree_give_their_verdict),
		cmocka_unit_test(a_result_that_follows_the_filler_is_incomplete),
		cmocka_unit_test(an_address_that_changes_with_the_process_is_dropped),
		cmocka_unit_test(one_hang_of_two_points_to_the_timeout),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
