#include "base/range.h"
#include "core/branch/perf/parser.h"
#include "core/branch/perf/writer.h"
#include "tests/unit/branch/traces.h"

#include <inttypes.h>

static void assert_same_location(struct uwf_branch_location got, struct uwf_branch_location wanted)
{
	assert_memory_equal(&got, &wanted, sizeof(got));
}

struct comparison {
	const struct trace *trace;
	size_t count;
};

static void compare_record(void *context, const struct uwf_branch_record *got)
{
	struct comparison *comparison = context;
	const struct uwf_branch_record *wanted = &comparison->trace->records[comparison->count++];
	assert_true(got->type == wanted->type && got->kind == wanted->kind);
	assert_int_equal(got->flags, wanted->flags);
	assert_true(got->pid == wanted->pid && got->tid == wanted->tid);
	assert_true(got->ns == wanted->ns && got->untimed == wanted->untimed);
	assert_true(got->error_type == wanted->error_type && got->error_cpu == wanted->error_cpu);
	assert_true(got->error_code == wanted->error_code && got->period == wanted->period);
	assert_true(got->event == wanted->event && got->text == wanted->text);
	assert_same_location(got->from, wanted->from);
	assert_same_location(got->to, wanted->to);
	assert_int_equal(got->stack_count, wanted->stack_count);
	for (size_t i = 0; i < got->stack_count; i++)
		assert_same_location(got->stack[i], wanted->stack[i]);
}

static void refuse_skip(void *context, uint64_t line_number, const char *reason)
{
	(void)context;
	fail_msg("line %" PRIu64 ": %s", line_number, reason);
}

static void written_records_parse_back_in_pieces_of_any_size(void **state)
{
	(void)state;
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	static struct trace trace;
	for (uint64_t seed = 0; seed < 2000; seed++) {
		trace_make_damaged(&trace, &names, seed);
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
		for (size_t i = 0; i < trace.count; i++)
			uwf_perf_write(&trace.records[i], &text);
		struct comparison comparison = {&trace, 0};
		UWF_AUTO(uwf_perf_parser_destroyp)
		struct uwf_perf_parser *parser = uwf_perf_parser_create(
			&names, (struct uwf_perf_sink){compare_record, refuse_skip, &comparison});
		for (size_t done = 0, size; done < text.size; done += size) {
			size = uwf_min(trace_pick(&trace, 400), text.size - done);
			uwf_perf_parser_feed(parser, (const char *)text.data + done, size);
		}
		uwf_perf_parser_finish(parser);
		assert_int_equal(comparison.count, trace.count);
	}
}

static void write_record(void *text, const struct uwf_branch_record *record)
{
	uwf_perf_write(record, text);
}

static void write_skip(void *text, uint64_t line_number, const char *reason)
{
	(void)reason;
	uwf_bytes_printf(text, "skip %" PRIu64 "\n", line_number);
}

/** Feeds @input byte by byte. @wanted is the writer's text with each run of space as one blank. */
static void assert_reads(const char *input, const char *wanted)
{
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes words = {0};
	UWF_AUTO(uwf_perf_parser_destroyp)
	struct uwf_perf_parser *parser = uwf_perf_parser_create(
		&names, (struct uwf_perf_sink){write_record, write_skip, &text});
	for (; *input; input++)
		uwf_perf_parser_feed(parser, input, 1);
	uwf_perf_parser_finish(parser);
	for (char *rest = uwf_bytes_text(&text), *word; (word = strsep(&rest, " \t\n"));)
		if (*word)
			uwf_bytes_printf(&words, "%s%s", words.size ? " " : "", word);
	assert_string_equal(uwf_bytes_text(&words), wanted);
}

#define HEAD "1/2 3.000000004: 1 branches: "
#define ENDS " a f+0x1 (x) => b g+0x2 (y)"

static void headers_of_every_shape_are_read(void **state)
{
	(void)state;
	assert_reads("  1/2  3.0000000049:   1  branches:uH:  call" ENDS, HEAD "call" ENDS);
	assert_reads("Web 5 [x] 1/2 [003] 3.000000004: branches:u: call" ENDS, HEAD "call" ENDS);
	assert_reads("ls 2 3.5: call" ENDS, "0/2 3.500000000: 1 branches: call" ENDS);
	assert_reads("1/2 3.000000004: call a f(int) => 0 [unknown]",
		     HEAD "call a f(int)+0x0 ([unknown]) => 0 [unknown] ([unknown])");
	assert_reads(HEAD "call a f (x (deleted)) => b g+0xffffffffff22f000 (y)",
		     HEAD "call a f+0x0 (x (deleted)) => b g+0xffffffffff22f000 (y)");
}

static void flags_of_old_and_new_versions_are_read(void **state)
{
	(void)state;
	assert_reads(HEAD "bc" ENDS, HEAD "call" ENDS);
	assert_reads(HEAD "bB" ENDS, HEAD "tr strt" ENDS);
	assert_reads(HEAD "bcsE" ENDS, HEAD "tr end syscall" ENDS);
	assert_reads(HEAD "bcyixD" ENDS, HEAD "hw int (xD)" ENDS);
	assert_reads(HEAD "tr strt jmp" ENDS, HEAD "tr strt jmp" ENDS);
	assert_reads(HEAD "tr end  async(Dt)" ENDS, HEAD "tr end async (Dt)" ENDS);
	assert_reads(HEAD "jcc/miss,not_taken/" ENDS, HEAD "jcc/miss,not_taken/" ENDS);
}

static void errors_events_and_samples_are_read(void **state)
{
	(void)state;
	assert_reads(" instruction trace error type 1 time 0 cpu 3 pid -1 tid -1 ip 0 code 8: Lost",
		     "instruction trace error type 1 cpu 3 pid -1 tid -1 ip 0 code 8: Lost");
	assert_reads("1/2 3.0: tr strt cbr: 8 freq: 801 MHz",
		     "1/2 3.000000000: 0 cbr: tr strt cbr: 8 freq: 801 MHz");
	assert_reads("1/2 3.0: 50 cache-misses/period=50/u: \n\t a f+0x1 (x)",
		     "1/2 3.000000000: 50 cache-misses/period=50/u: a f+0x1 (x)");
	assert_reads("ls 2 3.0: 9 cpu_core/cycles/P:  a f+0x1 (x)",
		     "0/2 3.000000000: 9 cpu_core/cycles/P: a f+0x1 (x)");
}

static void bad_lines_are_skipped_by_number(void **state)
{
	(void)state;
	assert_reads("# note\r\n\r\nwhat\r" HEAD "leap" ENDS "\n" HEAD "jmp" ENDS,
		     "skip 3 skip 4 " HEAD "jmp" ENDS);
	assert_reads(HEAD "call a f+0x1 (x) => b long_na", "skip 1");
	assert_reads(HEAD "call a f+0x1 (x) => 10000000000000000 g+0x2 (y)", "skip 1");
	assert_reads("1/2 99999999999.0: call" ENDS, "skip 1");
	assert_reads("1/2 3.0: 1 sched:wakeup:\n\ta f+0x1 (x)\n\n\ta f+0x1 (x)", "skip 1 skip 4");
	assert_reads(" instruction trace error type 1 cpu", "skip 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(written_records_parse_back_in_pieces_of_any_size),
		cmocka_unit_test(headers_of_every_shape_are_read),
		cmocka_unit_test(flags_of_old_and_new_versions_are_read),
		cmocka_unit_test(errors_events_and_samples_are_read),
		cmocka_unit_test(bad_lines_are_skipped_by_number),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
