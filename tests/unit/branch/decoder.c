#include "core/branch/spans/decoder.h"
#include "core/branch/perf/writer.h"
#include "tests/unit/branch/traces.h"
#include "verdict/span_nesting.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void decode(const struct trace *trace, struct uwf_span_checker *checker)
{
	UWF_AUTO(uwf_branch_decoder_destroyp)
	struct uwf_branch_decoder *decoder =
		uwf_branch_decoder_create(trace->names, uwf_span_checker_sink(checker));
	for (size_t i = 0; i < trace->count; i++)
		uwf_branch_decoder_feed(decoder, &trace->records[i]);
	uwf_branch_decoder_finish(decoder);
}

static void print_trace(const struct trace *trace)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	for (size_t i = 0; i < trace->count; i++)
		uwf_perf_write(&trace->records[i], &text);
	fputs(uwf_bytes_text(&text), stderr);
}

static void assert_nothing_held(const struct uwf_names *names)
{
	for (size_t i = 0; i < names->bucket_count; i++)
		for (const struct uwf_name *name = names->buckets[i]; name; name = name->next)
			assert_int_equal(name->hold_count, 0);
}

static void spans_nest_whatever_the_damage(void **state)
{
	(void)state;
	const char *wanted = getenv("DAMAGED_TRACES");
	uint64_t case_count = wanted ? strtoull(wanted, NULL, 10) : 20000, event_count = 0;
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	static struct trace trace;
	for (uint64_t seed = 0; seed < case_count; seed++) {
		trace_make_damaged(&trace, &names, seed);
		UWF_AUTO(uwf_span_checker_deinit) struct uwf_span_checker checker = {0};
		decode(&trace, &checker);
		event_count += checker.entries.count;
		struct uwf_span_event culprit;
		enum uwf_span_fault fault = uwf_span_checker_judge(&checker, &culprit);
		if (fault == UWF_SPAN_SOUND)
			continue;
		print_trace(&trace);
		fail_msg("seed %" PRIu64 ": fault %d at %" PRIu64 " in %s", seed, fault, culprit.ns,
			 culprit.name->text);
	}
	assert_true(event_count > 20 * case_count);
	assert_nothing_held(&names);
}

/** The innermost span that is open from @ns on, among events that the checker has sorted. */
static const struct uwf_name *innermost_at(const struct uwf_span_checker *checker, uint64_t ns)
{
	const struct uwf_name *open[TRACE_MAX_COUNT] = {NULL};
	size_t depth = 0;
	for (size_t i = 0; i < checker->entries.count; i++) {
		const struct uwf_span_event *event = &checker->entries.items[i].event;
		if (event->ns <= ns && event->edge == UWF_SPAN_BEGIN)
			open[++depth] = event->name;
		else if (event->ns <= ns)
			depth--;
	}
	return open[depth];
}

static void a_sound_trace_is_always_in_the_function_that_it_branched_to(void **state)
{
	(void)state;
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	static struct trace trace;
	for (uint64_t seed = 0; seed < 500; seed++) {
		trace_init(&trace, &names, seed);
		// Without gogo, which is no ordinary function.
		trace.places[2] = trace.places[0];
		trace.records[trace.count++] = (struct uwf_branch_record){
			.kind = UWF_BRANCH_JCC, .tid = 1, .to = trace.places[0]};
		trace_add_run(&trace, 1, 100);
		for (size_t i = 0; i < trace.count; i++)
			trace.records[i].ns = 10 * i;
		UWF_AUTO(uwf_span_checker_deinit) struct uwf_span_checker checker = {0};
		decode(&trace, &checker);
		struct uwf_span_event culprit;
		assert_int_equal(uwf_span_checker_judge(&checker, &culprit), UWF_SPAN_SOUND);
		for (size_t i = 0; i + 1 < trace.count; i++)
			if (trace.records[i].to.symbol)
				assert_ptr_equal(innermost_at(&checker, trace.records[i].ns),
						 trace.records[i].to.symbol);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spans_nest_whatever_the_damage),
		cmocka_unit_test(a_sound_trace_is_always_in_the_function_that_it_branched_to),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
