#include "report/describe/stacks.h"

#include "report/describe/columns.h"
#include "report/describe/text.h"

#include <inttypes.h>

// Rows shown at the start, and on each side of the first difference and of the end of the walk.
enum { HEAD_COUNT = 12, CONTEXT_COUNT = 3 };

struct uwf_frame *uwf_true_frames_copy(const struct uwf_snapshot *snapshot)
{
	struct uwf_frame *frames = uwf_alloc(snapshot->true_frame_count, sizeof(*frames));
	for (size_t i = 0; i < snapshot->true_frame_count; i++)
		frames[i] = (struct uwf_frame){snapshot->true_frames[i].pc,
					       snapshot->true_frames[i].sp};
	return frames;
}

size_t uwf_stack_pair_row_count(const struct uwf_stack_pair *pair)
{
	return uwf_max(pair->result->frame_count + (pair->result->verdict == UWF_VERDICT_LOOP),
		       pair->truth_count);
}

static size_t count_agreeing(const struct uwf_stack_pair *pair)
{
	size_t count = 0;
	while (count < pair->result->frame_count && count < pair->truth_count &&
	       pair->result->frames[count].pc == pair->truth[count].pc)
		count++;
	return count;
}

static bool is_near(size_t index, size_t other)
{
	return index + CONTEXT_COUNT >= other && index <= other + CONTEXT_COUNT;
}

size_t uwf_stack_pair_next_row(const struct uwf_stack_pair *pair, size_t index)
{
	size_t count = uwf_stack_pair_row_count(pair), agreeing_count = count_agreeing(pair);
	while (index < count && index >= HEAD_COUNT && !is_near(index, agreeing_count) &&
	       !is_near(index, pair->result->frame_count))
		index++;
	return index;
}

bool uwf_stack_pair_differs(const struct uwf_stack_pair *pair, size_t index)
{
	const struct uwf_result *result = pair->result;
	if (index >= result->frame_count)
		return result->verdict == UWF_VERDICT_WRONG && index == result->wrong_index;
	return index < pair->truth_count ? result->frames[index].pc != pair->truth[index].pc
					 : pair->truth_is_whole;
}

const char *uwf_stack_pair_reported_note(const struct uwf_stack_pair *pair, size_t index)
{
	return index != pair->result->frame_count	   ? ""
	       : pair->result->verdict == UWF_VERDICT_LOOP ? "and so on, without end"
	       : index					   ? "no more frames"
							   : "no frames";
}

const char *uwf_stack_pair_true_note(const struct uwf_stack_pair *pair, size_t index)
{
	return index && index == pair->truth_count && !pair->truth_is_whole
		       ? "not known from here on"
		       : "";
}

/** An address says something only where there is no module to name. */
static char *describe_cell(const struct uwf_snapshot *snapshot, const struct uwf_frame *frames,
			   size_t index)
{
	UWF_AUTO(uwf_freep) char *where = uwf_describe_frame(snapshot, frames, index);
	return uwf_layout_find_placement(snapshot->layout, frames[index].pc)
		       ? UWF_TAKE(where)
		       : uwf_alloc_format("0x%" PRIx64 " %s", frames[index].pc, where);
}

void uwf_describe_stacks(const struct uwf_snapshot *snapshot, const struct uwf_result *result,
			 struct uwf_strings *lines)
{
	UWF_AUTO(uwf_freep) struct uwf_frame *truth = uwf_true_frames_copy(snapshot);
	struct uwf_stack_pair pair = {result, truth, snapshot->true_frame_count, false};
	UWF_AUTO(uwf_columns_deinit) struct uwf_columns table = {.count = 4};
	size_t count = uwf_stack_pair_row_count(&pair);
	if (count)
		UWF_COLUMNS_ADD(&table, "", "", "reported", pair.truth_count ? "true" : "");
	for (size_t i = 0; i < count; i++) {
		size_t next = uwf_stack_pair_next_row(&pair, i);
		if (next > i) {
			UWF_FORMAT(gap, "%zu more", next - i);
			UWF_COLUMNS_ADD(&table, "", "...", gap, "");
			i = next - 1;
			continue;
		}
		UWF_FORMAT(number, "#%zu", i);
		UWF_AUTO(uwf_freep)
		char *said =
			i < result->frame_count ? describe_cell(snapshot, result->frames, i) : NULL;
		UWF_AUTO(uwf_freep)
		char *real = i < pair.truth_count ? describe_cell(snapshot, truth, i) : NULL;
		UWF_COLUMNS_ADD(&table, uwf_stack_pair_differs(&pair, i) ? "!" : "", number,
				said ? said : uwf_stack_pair_reported_note(&pair, i),
				real ? real : uwf_stack_pair_true_note(&pair, i));
	}
	uwf_columns_align(&table, lines);
}
