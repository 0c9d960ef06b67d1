#include "verdict/decoder.h"

#include "base/random.h"
#include "base/text.h"
#include "verdict/span_truth.h"

#include <inttypes.h>
#include <string.h>

static uint64_t magnitude(uint64_t count)
{
	return (uint64_t)(64 - __builtin_clzll(count | 1)) / 2;
}

static uint64_t shape_of(const struct uwf_span_checker *spans)
{
	uint64_t traits = 0, depth = 0, most_depth = 0;
	for (size_t i = 0; i < spans->entries.count; i++) {
		const struct uwf_span_event *event = &spans->entries.items[i].event;
		depth += event->edge == UWF_SPAN_BEGIN ? 1 : UINT64_MAX;
		most_depth = uwf_max(most_depth, depth);
		if (event->name->text[0] == '[' && event->name->size > 3)
			traits |= UINT64_C(2) << (uint8_t)event->name->text[3] % 32;
		traits |= i && event->ns == spans->entries.items[i - 1].event.ns;
	}
	return uwf_mix(traits, magnitude(most_depth));
}

static bool has_one_thread(const struct uwf_edited_trace *records)
{
	const struct uwf_trace_item *items = records->items.items;
	return !UWF_FIND(item, items, records->items.count,
			 item->record.tid != items->record.tid ||
				 item->record.pid != items->record.pid || item->torn_size);
}

static void note_mismatch(struct uwf_observation *seen, const char *subject, uint64_t site_key)
{
	seen->misdecoded = true;
	seen->subject = subject;
	seen->site_key = site_key;
}

static bool spans_nest(struct uwf_observation *seen, struct uwf_span_checker *spans)
{
	static const char *const words[][2] = {
		[UWF_SPAN_NOT_BEGUN] = {"not-begun", "ends before it begins, or never began"},
		[UWF_SPAN_CROSSED] = {"not-nested", "ends while a span inside it is open"},
		[UWF_SPAN_NOT_ENDED] = {"not-ended", "begins and never ends"},
	};
	struct uwf_span_event culprit;
	enum uwf_span_fault fault = uwf_span_checker_judge(spans, &culprit);
	if (fault == UWF_SPAN_SOUND)
		return true;
	note_mismatch(seen, words[fault][0], fault);
	uwf_observation_describe(seen, "at %" PRIu64 " ns in thread %d, '%.200s' %s", culprit.ns,
				 culprit.tid, culprit.name->text, words[fault][1]);
	return false;
}

static void blame_stack(struct uwf_observation *seen, const struct uwf_truth_mismatch *mismatch)
{
	note_mismatch(seen, "true-stack", 0);
	uwf_observation_describe(
		seen, "after record %zu, frame #%zu is really %.200s, and its spans have %.200s",
		mismatch->record_index + 1, mismatch->frame_index,
		mismatch->true_name ? mismatch->true_name : "absent",
		mismatch->span_name ? mismatch->span_name : "none");
}

void uwf_spans_compare(struct uwf_observation *seen, struct uwf_decoder_reports *reports,
		       const struct uwf_edited_trace *records, bool has_threads)
{
	struct uwf_span_checker *spans = &reports->spans;
	if (!has_threads && spans->entries.count && !has_one_thread(records)) {
		uwf_observation_describe(
			seen, "its spans name no thread and the trace has several, so they "
			      "were not judged");
		return;
	}
	for (size_t i = 0; !has_threads && records->items.count && i < spans->entries.count; i++) {
		spans->entries.items[i].event.pid = records->items.items->record.pid;
		spans->entries.items[i].event.tid = records->items.items->record.tid;
	}
	if (!spans_nest(seen, spans))
		return;
	struct uwf_truth_mismatch mismatch;
	size_t count;
	if (!uwf_truth_agrees(seen->view->trace, records, spans, &count, &mismatch)) {
		blame_stack(seen, &mismatch);
		return;
	}
	seen->site_key = shape_of(spans);
	uwf_observation_describe(seen,
				 "%zu span events, and %zu stack%s compared with the true one",
				 spans->entries.count, UWF_COUNTED(count));
}

/** How many of @count recorded branches the reports have, from number @index on. */
static size_t common_count(const struct uwf_decoder_reports *reports, size_t index,
			   const struct uwf_packet_branch *recorded, size_t count)
{
	size_t common = 0;
	while (common < count && index + common < reports->branches.count &&
	       memcmp(&reports->branches.items[index + common], &recorded[common],
		      sizeof(*recorded)) == 0)
		common++;
	return common;
}

/** Moves @index past @run, which may have to start there or end the reports. */
static bool find_run(struct uwf_observation *seen, const struct uwf_decoder_reports *reports,
		     struct uwf_range run, bool is_first, bool is_last, size_t *index)
{
	if (!run.size)
		return true;
	const struct uwf_packet_branch *recorded =
		seen->view->trace->packets.branches.items + run.start;
	size_t count = reports->branches.count, start = *index, best = 0;
	if (is_last && !is_first && count - start > run.size)
		start = count - run.size;
	for (; start <= count; start++) {
		size_t common = common_count(reports, start, recorded, run.size);
		best = uwf_max(best, common);
		if (common == run.size) {
			*index = start + common;
			return true;
		}
		if (is_first || is_last)
			break;
	}
	note_mismatch(seen, "branches", 0);
	uwf_observation_describe(seen,
				 "its branches stop matching the recorded ones at number %" PRIu64
				 ", from 0x%" PRIx64 " to 0x%" PRIx64,
				 run.start + best + 1, recorded[best].from_addr,
				 recorded[best].to_addr);
	return false;
}

void uwf_branches_compare(struct uwf_observation *seen, const struct uwf_decoder_reports *reports,
			  const struct uwf_edited_packets *packets)
{
	size_t index = 0, matched_count = 0, count = reports->branches.count;
	// A decoder of packets alone reports no branches, and is not expected to.
	size_t run_count = count ? packets->runs.count : 0;
	for (size_t i = 0; i < run_count; i++) {
		struct uwf_range run = packets->runs.items[i];
		bool is_last = packets->ends_whole && i + 1 == run_count && run.size;
		if (!find_run(seen, reports, run, packets->starts_whole && !i, is_last, &index))
			return;
		matched_count += run.size;
		if (!is_last || index == count)
			continue;
		note_mismatch(seen, "extra-branches", 1);
		uwf_observation_describe(
			seen, "it reported %zu more after the last recorded branch", count - index);
		return;
	}
	seen->site_key = uwf_mix(magnitude(count), magnitude(count - matched_count));
	uwf_observation_describe(seen,
				 "%zu branches, and %zu of them compared with the recorded ones",
				 count, matched_count);
}
