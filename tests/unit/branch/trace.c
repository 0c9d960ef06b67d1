#include "fuzz/mutations/trace.h"
#include "core/branch/edited_packets.h"
#include "core/branch/spans/decoder.h"
#include "verdict/span_truth.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

enum { TID = 7 };

static uint32_t add(struct uwf_trace *trace, enum uwf_branch_kind kind, const char *to,
		    uint32_t caller)
{
	size_t count = trace->items.count;
	struct uwf_name *name = uwf_names_intern_text(&trace->names, to);
	struct uwf_trace_item item = {
		.record = {.pid = TID,
			   .tid = TID,
			   .ns = 100 + 10 * count,
			   .kind = kind,
			   .flags = kind ? 0 : UWF_BRANCH_TRACE_START,
			   .to = {0x1000 + count, 0, name, NULL}},
		.before = count ? trace->items.items[count - 1].after : UWF_TRACE_STACK_EMPTY,
		.after = kind == UWF_BRANCH_RETURN ? caller
						   : uwf_trace_add_stack(trace, caller, name),
	};
	uwf_trace_add(trace, &item);
	return item.after;
}

/** Three segments of four packets and two branches each. */
static void add_packets(struct uwf_packets *packets)
{
	for (uint8_t i = 0; i < 12; i++) {
		if (i % 4 == 0)
			*UWF_VECTOR_PUSH(packets->segments) =
				(struct uwf_packet_segment){i, i / 2, i ? 0x4000 + i : 0, i == 8};
		if (i % 2)
			*UWF_VECTOR_PUSH(packets->branches) = (struct uwf_packet_branch){i, i + 1U};
		uwf_packets_add(packets, &i, 1);
	}
}

/** main calls a, which calls b, which calls c. Then they return. */
static struct uwf_trace *sample(void)
{
	struct uwf_trace *trace = uwf_trace_create();
	uint32_t in_main = add(trace, UWF_BRANCH_NONE, "main", UWF_TRACE_STACK_EMPTY);
	uint32_t in_a = add(trace, UWF_BRANCH_CALL, "a", in_main);
	uint32_t in_b = add(trace, UWF_BRANCH_CALL, "b", in_a);
	add(trace, UWF_BRANCH_CALL, "c", in_b);
	add(trace, UWF_BRANCH_RETURN, "b", in_b);
	add(trace, UWF_BRANCH_RETURN, "a", in_a);
	add(trace, UWF_BRANCH_RETURN, "main", in_main);
	add_packets(&trace->packets);
	return trace;
}

static struct uwf_trace *decode(struct uwf_reader reader, bool *failed_out)
{
	struct uwf_trace *trace = NULL;
	*failed_out = false;
	for (struct uwf_record record; !*failed_out && uwf_record_next(&reader, &record);) {
		uwf_trace_decode(&trace, &record);
		*failed_out = record.body.failed;
	}
	return trace;
}

/** Makes everything that a target would get of a mutation of @trace. */
static void exercise(const struct uwf_trace *trace, struct uwf_random *random)
{
	UWF_AUTO(uwf_edited_trace_deinit) struct uwf_edited_trace records = {0};
	UWF_AUTO(uwf_edited_packets_deinit) struct uwf_edited_packets packets = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	struct uwf_edits edits = {0};
	for (int i = 0; i < 4; i++)
		uwf_trace_mutate(&(struct uwf_trace_mutant){trace, &edits, random, i % 2, true});
	// A file can hold any numbers at all.
	uwf_edits_put(&edits,
		      (struct uwf_edit){(uint8_t)(UWF_EDIT_WINDOW + uwf_random_below(random, 23)),
					0, (uint8_t)uwf_random_next(random),
					uwf_random_below(random, 14) - 1,
					uwf_random_next(random) >> uwf_random_below(random, 64)});
	uwf_edited_trace_make(&records, trace, &edits);
	uwf_edited_trace_write(&records, &text);
	uwf_edited_packets_make(&packets, &trace->packets, &edits);
	assert_true(text.size >= records.items.count);
	for (size_t i = 0; i < packets.runs.count; i++)
		assert_true(uwf_range_end(packets.runs.items[i]) <= trace->packets.branches.count);
}

static void a_stored_trace_reads_back_and_damage_is_harmless(void **state)
{
	(void)state;
	UWF_AUTO(uwf_trace_unrefp) struct uwf_trace *trace = sample();
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes stored = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes again = {0};
	uwf_trace_encode(trace, &stored);
	bool failed;
	UWF_AUTO(uwf_trace_unrefp)
	struct uwf_trace *copy = decode(uwf_reader_over(stored.data, stored.size), &failed);
	assert_false(failed);
	uwf_trace_encode(copy, &again);
	assert_int_equal(again.size, stored.size);
	assert_memory_equal(again.data, stored.data, stored.size);

	struct uwf_random random = {1};
	size_t refused_count = 0;
	for (int round = 0; round < 20000; round++) {
		memcpy(again.data, stored.data, stored.size);
		again.data[uwf_random_below(&random, again.size)] =
			(uint8_t)(uwf_random_next(&random) >> (round % 2 ? 56 : 61));
		UWF_AUTO(uwf_trace_unrefp)
		struct uwf_trace *damaged =
			decode(uwf_reader_over(again.data, again.size), &failed);
		refused_count += failed;
		if (damaged && !failed)
			exercise(damaged, &random);
	}
	assert_in_range(refused_count, 1000, 19000);
}

static void a_copy_keeps_no_name_of_what_it_leaves_out(void **state)
{
	(void)state;
	UWF_AUTO(uwf_trace_unrefp) struct uwf_trace *trace = sample();
	UWF_AUTO(uwf_trace_unrefp)
	struct uwf_trace *copy = uwf_trace_without(trace, (struct uwf_range){2, 4});
	assert_int_equal(copy->items.count, 3);
	assert_int_equal(copy->names.count, 2);
	assert_int_equal(copy->items.items[1].after, copy->items.items[2].before);
}

struct renaming {
	struct uwf_span_checker spans;
	struct uwf_names *names;
	const char *victim;
};

static void rename_span(void *context, const struct uwf_span_event *given)
{
	struct renaming *renaming = context;
	struct uwf_span_event event = *given;
	if (strcmp(event.name->text, renaming->victim) == 0)
		event.name = uwf_names_intern_text(renaming->names, "other");
	uwf_span_checker_add(&renaming->spans, &event);
}

/** Whether the oracle passes a decoder that gets the name @victim wrong. */
static bool passes(struct uwf_edit edit, const char *victim)
{
	UWF_AUTO(uwf_trace_unrefp) struct uwf_trace *trace = sample();
	UWF_AUTO(uwf_edited_trace_deinit) struct uwf_edited_trace edited = {0};
	uwf_edited_trace_make(&edited, trace, &(struct uwf_edits){1, {edit}});
	struct renaming renaming = {.names = &trace->names, .victim = victim};
	struct uwf_branch_decoder *decoder = uwf_branch_decoder_create(
		&trace->names, (struct uwf_span_sink){rename_span, &renaming});
	for (size_t i = 0; i < edited.items.count; i++)
		uwf_branch_decoder_feed(decoder, &edited.items.items[i].record);
	uwf_branch_decoder_finish(decoder);
	uwf_branch_decoder_destroy(decoder);
	struct uwf_span_event culprit;
	assert_int_equal(uwf_span_checker_judge(&renaming.spans, &culprit), UWF_SPAN_SOUND);
	struct uwf_truth_mismatch mismatch;
	size_t count;
	bool agrees = uwf_truth_agrees(trace, &edited, &renaming.spans, &count, &mismatch);
	if (!agrees)
		assert_string_equal(mismatch.true_name, victim);
	uwf_span_checker_deinit(&renaming.spans);
	return agrees;
}

static void after_a_gap_only_the_frames_opened_since_are_judged(void **state)
{
	(void)state;
	struct uwf_edit none = {.kind = UWF_EDIT_GAP}, gap = {UWF_EDIT_GAP, .where = 1, .value = 1};
	assert_true(passes(none, "nothing"));
	assert_false(passes(none, "main"));
	assert_false(passes(none, "a"));
	assert_true(passes(gap, "main"));
	assert_true(passes(gap, "a"));
	assert_false(passes(gap, "b"));
	assert_false(passes(gap, "c"));
	struct uwf_edit error = {UWF_EDIT_ERROR, .size = UWF_ERROR_WITH_PREVIOUS, .where = 1,
				 .value = 7};
	assert_true(passes(error, "main"));
	assert_false(passes(error, "a"));
	assert_true(passes((struct uwf_edit){UWF_EDIT_FREEZE, .value = 6}, "c"));
}

static void an_overflow_resumes_at_the_next_psb(void **state)
{
	(void)state;
	UWF_AUTO(uwf_trace_unrefp) struct uwf_trace *trace = sample();
	UWF_AUTO(uwf_edited_packets_deinit) struct uwf_edited_packets edited = {0};
	uwf_edited_packets_make(&edited, &trace->packets, &(struct uwf_edits){0});
	assert_true(edited.starts_whole && edited.ends_whole && edited.runs.count == 1);
	assert_int_equal(edited.runs.items[0].size, 6);

	struct uwf_edits edits = {1, {{UWF_EDIT_PT_OVERFLOW, .where = 2}}};
	uwf_edited_packets_make(&edited, &trace->packets, &edits);
	const uint8_t wanted[] = {0, 1, 0x02, 0xf3, 0x7d, 0x04, 0x40, 0,  0, 0,
				  0, 4, 5,    6,    7,	  8,	9,    10, 11};
	assert_int_equal(edited.stream.size, sizeof(wanted));
	assert_memory_equal(edited.stream.data, wanted, sizeof(wanted));
	assert_true(!edited.starts_whole && edited.ends_whole && edited.runs.count == 1);
	assert_int_equal(edited.runs.items[0].start, 2);

	edits.items[0] = (struct uwf_edit){UWF_EDIT_PT_GAP, .where = 2, .value = 1};
	uwf_edited_packets_make(&edited, &trace->packets, &edits);
	assert_int_equal(edited.runs.count, 0);
}

static void mutations_reach_every_kind_and_corrupt_only_when_allowed(void **state)
{
	(void)state;
	UWF_AUTO(uwf_trace_unrefp) struct uwf_trace *trace = sample();
	struct uwf_random random = {1};
	uint64_t kinds[2] = {0};
	for (int round = 0; round < 4000; round++) {
		struct uwf_edits edits = {0};
		bool may_corrupt = round % 4 >= 2;
		uwf_trace_mutate(
			&(struct uwf_trace_mutant){trace, &edits, &random, round % 2, may_corrupt});
		for (size_t i = 0; i < edits.count; i++)
			kinds[may_corrupt] |= UINT64_C(1) << edits.items[i].kind;
	}
	uint64_t all = UINT64_C(0xfff) << UWF_EDIT_WINDOW | UINT64_C(0x7f) << UWF_EDIT_PT_WINDOW;
	assert_int_equal(kinds[1], all);
	assert_int_equal(kinds[0],
			 all & ~(UINT64_C(1) << UWF_EDIT_TEAR | UINT64_C(1) << UWF_EDIT_PT_FLIP));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stored_trace_reads_back_and_damage_is_harmless),
		cmocka_unit_test(a_copy_keeps_no_name_of_what_it_leaves_out),
		cmocka_unit_test(after_a_gap_only_the_frames_opened_since_are_judged),
		cmocka_unit_test(an_overflow_resumes_at_the_next_psb),
		cmocka_unit_test(mutations_reach_every_kind_and_corrupt_only_when_allowed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
