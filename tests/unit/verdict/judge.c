#include "verdict/judge.h"

#include "core/arch/arch_x86_64.h"
#include "tests/unit/sample.h"

static struct uwf_frame frames[UWF_FRAMES_MAX];
static struct uwf_snapshot *snapshot;
static struct uwf_observation seen;
static struct uwf_result result;

/** A run that returned, in a function of libc whose caller is known. */
static void begin(void)
{
	uwf_snapshot_unref(snapshot);
	snapshot = sample_in_libc();
	uint64_t pc = uwf_snapshot_pc(snapshot);
	*UWF_APPEND(snapshot->true_frames, snapshot->true_frame_count) =
		(struct uwf_true_frame){pc, SAMPLE_SP, true};
	*UWF_APPEND(snapshot->true_frames, snapshot->true_frame_count) =
		(struct uwf_true_frame){SAMPLE_CODE + 9, SAMPLE_SP + 8, false};
	uwf_observation_init(&seen);
	static const struct uwf_edits no_edits;
	snapshot->edits = &no_edits;
	snapshot->gap = &seen.gap;
	seen.view = snapshot;
	uwf_walk_init(&seen.walk, snapshot, frames, false);
}

static bool report(uint64_t pc, uint64_t sp)
{
	return uwf_walk_add(&seen.walk, snapshot, (struct uwf_frame){pc, sp});
}

static void begin_walk(uint64_t caller_pc, uint64_t target_flags)
{
	begin();
	seen.target_flags = target_flags;
	report(uwf_snapshot_pc(snapshot), 0);
	if (caller_pc)
		report(caller_pc, 0);
}

static void assert_judged(const char *verdict, const char *subject, const char *words,
			  enum uwf_failure_moment moment)
{
	assert_int_equal(uwf_judge(&seen, &result), moment);
	assert_string_equal(uwf_verdict_name(result.verdict), verdict);
	assert_string_equal(result.subject ? result.subject : "", subject);
	assert_non_null(strstr(result.detail ? result.detail : "", words));
}

static void assert_ok(void)
{
	assert_judged("ok", "", "", UWF_MOMENT_NONE);
}

static void assert_walk_check(enum uwf_walk_check check)
{
	uwf_judge(&seen, &result);
	assert_int_equal(result.walk_check, check);
}

static void a_walk_is_judged_only_if_a_caller_was_compared(void **state)
{
	(void)state;
	begin_walk(SAMPLE_CODE + 9, 0);
	assert_walk_check(UWF_WALK_JUDGED);
	seen.unsafe_call.name = "getenv";
	assert_walk_check(UWF_WALK_JUDGED);
	snapshot->edits = &(struct uwf_edits){.count = 1, .items = {uwf_edit_reg(UWF_RBX, 1, 0)}};
	assert_walk_check(UWF_WALK_EDITED);
	snapshot->true_frame_count = 0;
	assert_walk_check(UWF_WALK_NO_TRUE_STACK);
	seen.ending = UWF_RUN_DIED;
	assert_walk_check(UWF_WALK_UNFINISHED);
	begin_walk(SAMPLE_CODE + 1, 0);
	assert_walk_check(UWF_WALK_JUDGED);
	begin_walk(0, 0);
	seen.walk.gave_up = true;
	assert_walk_check(UWF_WALK_EXCUSED);
	begin();
	assert_walk_check(UWF_WALK_NO_FRAMES);
}

static void a_run_that_returns_with_the_true_stack_is_ok(void **state)
{
	(void)state;
	begin();
	assert_ok();
	begin_walk(SAMPLE_CODE + 9, UWF_TARGET_NEEDS_CFI);
	report(0x1234, 0);
	assert_ok();
	assert_int_equal(result.frame_count, 3);
}

static void each_ending_has_its_verdict(void **state)
{
	(void)state;
	const char *const verdicts[] = {
		[UWF_RUN_UNTESTABLE] = "incomplete", [UWF_RUN_DIED] = "crash",
		[UWF_RUN_OVER_TIME] = "hang",	     [UWF_RUN_OVER_MEMORY] = "oom",
		[UWF_RUN_OVER_OUTPUT] = "loop",	     [UWF_RUN_OVER_STACK] = "stack"};
	for (enum uwf_run_ending ending = UWF_RUN_UNTESTABLE; ending < UWF_COUNT(verdicts);
	     ending++) {
		UWF_AUTO(uwf_result_deinit)
		struct uwf_result ended = uwf_judge_ending(ending, "after %d", 5);
		assert_string_equal(uwf_verdict_name(ended.verdict), verdicts[ending]);
		assert_string_equal(ended.detail, "after 5");
	}
}

static void a_crash_keeps_its_fault_and_site_and_a_hang_has_no_site(void **state)
{
	(void)state;
	begin_walk(0x666, 0);
	seen.ending = UWF_RUN_DIED;
	seen.fault = (struct uwf_fault){SIGSEGV, SEGV_MAPERR, true, 0x423};
	seen.site_key = 7;
	assert_judged("crash", "", "", UWF_MOMENT_ENDING);
	assert_true(result.fault.addr == 0x423 && result.site_key == 7);
	seen.ending = UWF_RUN_OVER_TIME;
	assert_judged("hang", "", "", UWF_MOMENT_ENDING);
	assert_int_equal(result.site_key, 0);
}

static void a_gap_makes_any_failure_incomplete(void **state)
{
	(void)state;
	begin();
	seen.ending = UWF_RUN_DIED;
	seen.fault.signal = SIGSEGV;
	seen.gap = (struct uwf_gap){.found = true, .addr = 0x99};
	assert_judged("incomplete", "", "not captured", UWF_MOMENT_NONE);
	assert_true(result.gap.addr == 0x99 && !result.fault.signal);
}

static void a_cycle_is_a_loop_and_recursion_is_not(void **state)
{
	(void)state;
	begin();
	snapshot->true_frame_count = 0;
	for (uint64_t i = 1; i <= 50; i++)
		assert_true(report(SAMPLE_CODE, SAMPLE_SP + 8 * i));
	assert_ok();
	begin();
	size_t count = 1;
	while (report(SAMPLE_CODE, SAMPLE_SP + count % 3))
		count++;
	assert_judged("loop", "", "cycle", UWF_MOMENT_NONE);
	assert_in_range(count, 4, 8);
}

static void more_frames_than_the_stack_holds_are_a_loop(void **state)
{
	(void)state;
	begin();
	while (report(SAMPLE_CODE, 0))
		continue;
	assert_judged("loop", "", "more frames", UWF_MOMENT_NONE);
	assert_int_equal(result.frame_count, 64);
}

static void a_false_or_missing_frame_is_wrong(void **state)
{
	(void)state;
	begin_walk(0x666, UWF_TARGET_NEEDS_CFI);
	assert_judged("wrong", "", "not there", UWF_MOMENT_NONE);
	assert_int_equal(result.wrong_index, 1);
	begin_walk(0, UWF_TARGET_NEEDS_CFI);
	snapshot->true_frames[1].pc = uwf_snapshot_pc(snapshot) + 1;
	assert_judged("wrong", "", "stopped short", UWF_MOMENT_NONE);
}

static void a_walk_is_excused_by_giving_up_by_edits_and_by_what_it_needs(void **state)
{
	(void)state;
	begin_walk(0, UWF_TARGET_NEEDS_CFI);
	snapshot->true_frames[1].pc = uwf_snapshot_pc(snapshot) + 1;
	seen.walk.gave_up = true;
	assert_ok();
	// The frame that it leaves out has no tables.
	begin_walk(0, UWF_TARGET_NEEDS_CFI);
	assert_ok();
	begin_walk(0x666, UWF_TARGET_NEEDS_CFI);
	snapshot->edits = &(struct uwf_edits){1, {uwf_edit_word(SAMPLE_SP, 0x666, 0)}};
	assert_ok();
	begin_walk(0x666, UWF_TARGET_NEEDS_FRAME_POINTERS);
	assert_ok();
	begin_walk(0x666, UWF_TARGET_NEEDS_CFI);
	snapshot->layout->placements[1].eh_frame_hdr_addr =
		snapshot->layout->placements[1].eh_frame_addr = 0;
	assert_ok();
}

static void a_wrong_walk_is_incomplete_if_the_tables_were_not_kept(void **state)
{
	(void)state;
	begin_walk(0x666, UWF_TARGET_NEEDS_CFI);
	snapshot->layout->placements[1].module->extent_count = 0;
	assert_judged("incomplete", "", "", UWF_MOMENT_NONE);
	assert_int_equal(result.gap.placement, 1);
}

static void a_decoder_that_contradicts_its_trace_is_wrong(void **state)
{
	(void)state;
	begin();
	seen.misdecoded = true;
	seen.subject = "not-nested";
	assert_judged("wrong", "not-nested", "", UWF_MOMENT_NONE);
}

static void an_overflow_is_stack_but_does_not_hide_a_crash(void **state)
{
	(void)state;
	begin();
	seen.stack = (struct uwf_stack_use){9000, 8192, .overflowed = true};
	assert_judged("stack", "", "9000 bytes of stack, over the budget of 8192",
		      UWF_MOMENT_DEEPEST);
	seen.stack.was_short = true;
	assert_judged("stack", "", "where 8192 were free", UWF_MOMENT_DEEPEST);
	seen.ending = UWF_RUN_DIED;
	assert_judged("crash", "", "", UWF_MOMENT_ENDING);
}

static void overwriting_live_memory_outranks_the_crash_that_follows(void **state)
{
	(void)state;
	begin();
	seen.ending = UWF_RUN_DIED;
	seen.fault.signal = SIGSEGV;
	seen.stack.overwritten_addr = 0xabc0;
	assert_judged("stack", "live-memory", "0xabc0", UWF_MOMENT_NONE);
	assert_int_equal(result.fault.signal, 0);
}

static void an_unsafe_call_or_a_changed_errno_is_unsafe(void **state)
{
	(void)state;
	begin();
	seen.changed_errno = true;
	seen.errno_after = 11;
	assert_judged("unsafe", "errno", "to 11", UWF_MOMENT_NONE);
	seen.habits = "malloc,errno";
	assert_ok();
	seen.habits = NULL;
	seen.allowed_calls = "all";
	assert_ok();
	seen.unsafe_call.name = "malloc";
	assert_judged("unsafe", "malloc", "not async-signal-safe", UWF_MOMENT_UNSAFE_CALL);
	seen.unsafe_call.deadlocks = true;
	assert_judged("unsafe", "malloc", "waits for a lock", UWF_MOMENT_UNSAFE_CALL);
}

static void a_changed_register_is_clobber_and_other_changes_are_not(void **state)
{
	(void)state;
	static uint8_t before[UWF_PAGE_SIZE], after[UWF_PAGE_SIZE];
	struct uwf_signal_frame frame = {.regs.value[UWF_RBX] = 1};
	size_t size = uwf_x86_64_signal_frame_size(&frame);
	uwf_x86_64_build_signal_frame(&frame, SAMPLE_SP, before);
	uwf_x86_64_build_signal_frame(&frame, SAMPLE_SP, after);
	begin();
	seen.frame_arch = &uwf_arch_x86_64;
	seen.frame_before = uwf_reader_over(before, size);
	seen.frame_after = uwf_reader_over(after, size);
	after[UWF_X86_64_FRAME_SIGINFO] ^= 1;
	assert_ok();
	frame.regs.value[UWF_RBX] = 0;
	uwf_x86_64_build_signal_frame(&frame, SAMPLE_SP, after);
	seen.unsafe_call.name = "malloc";
	assert_judged("clobber", "rbx", "rbx zeroed", UWF_MOMENT_NONE);
}

static void an_injected_call_is_no_clobber(void **state)
{
	(void)state;
	static uint8_t before[UWF_PAGE_SIZE], after[UWF_PAGE_SIZE];
	struct uwf_signal_frame frame = {.regs.value = {[UWF_RIP] = 0x1234, [UWF_RSP] = 0x8000}};
	size_t size = uwf_x86_64_signal_frame_size(&frame);
	uwf_x86_64_build_signal_frame(&frame, SAMPLE_SP, before);
	frame.regs.value[UWF_RIP] = 0x5678;
	frame.regs.value[UWF_RSP] -= 8;
	uwf_x86_64_build_signal_frame(&frame, SAMPLE_SP, after);
	begin();
	seen.frame_arch = &uwf_arch_x86_64;
	seen.frame_before = uwf_reader_over(before, size);
	seen.frame_after = uwf_reader_over(after, size);
	seen.word_below_sp = 0x1235;
	assert_judged("clobber", "rsp", "rip changed", UWF_MOMENT_NONE);
	seen.word_below_sp = 0x1234;
	seen.detail = NULL;
	assert_ok();
	frame.regs.value[UWF_RBX] = 1;
	uwf_x86_64_build_signal_frame(&frame, SAMPLE_SP, after);
	assert_judged("clobber", "rbx", "rbx changed", UWF_MOMENT_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_walk_is_judged_only_if_a_caller_was_compared),
		cmocka_unit_test(a_run_that_returns_with_the_true_stack_is_ok),
		cmocka_unit_test(each_ending_has_its_verdict),
		cmocka_unit_test(a_crash_keeps_its_fault_and_site_and_a_hang_has_no_site),
		cmocka_unit_test(a_gap_makes_any_failure_incomplete),
		cmocka_unit_test(a_cycle_is_a_loop_and_recursion_is_not),
		cmocka_unit_test(more_frames_than_the_stack_holds_are_a_loop),
		cmocka_unit_test(a_false_or_missing_frame_is_wrong),
		cmocka_unit_test(a_walk_is_excused_by_giving_up_by_edits_and_by_what_it_needs),
		cmocka_unit_test(a_wrong_walk_is_incomplete_if_the_tables_were_not_kept),
		cmocka_unit_test(a_decoder_that_contradicts_its_trace_is_wrong),
		cmocka_unit_test(an_overflow_is_stack_but_does_not_hide_a_crash),
		cmocka_unit_test(overwriting_live_memory_outranks_the_crash_that_follows),
		cmocka_unit_test(an_unsafe_call_or_a_changed_errno_is_unsafe),
		cmocka_unit_test(an_injected_call_is_no_clobber),
		cmocka_unit_test(a_changed_register_is_clobber_and_other_changes_are_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
