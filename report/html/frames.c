#include "report/describe/text.h"
#include "report/html/page.h"
#include "report/plain.h"
#include "report/words.h"

#include <inttypes.h>

// Rows shown at the start, and on each side of the first difference and of the end of the walk.
enum { HEAD_COUNT = 12, CONTEXT_COUNT = 3 };

static size_t count_agreeing(const struct uwf_html_case *shown)
{
	size_t count = 0;
	while (count < shown->result->frame_count && count < shown->truth_count &&
	       shown->result->frames[count].pc == shown->truth[count].pc)
		count++;
	return count;
}

static bool is_near(size_t index, size_t other)
{
	return index + CONTEXT_COUNT >= other && index <= other + CONTEXT_COUNT;
}

static bool differs(const struct uwf_html_case *shown, size_t index)
{
	const struct uwf_result *result = shown->result;
	if (index >= result->frame_count)
		return result->verdict == UWF_VERDICT_WRONG && index == result->wrong_index;
	return index < shown->truth_count ? result->frames[index].pc != shown->truth[index].pc
					  : shown->truth_is_whole;
}

static void put_frame(struct uwf_bytes *out, const struct uwf_snapshot *snapshot,
		      const struct uwf_frame *frames, size_t index)
{
	UWF_AUTO(uwf_freep) char *where = uwf_describe_frame(snapshot, frames, index);
	uwf_markup(out, "<span class=\"soft\">0x%" PRIx64 "</span> %s", frames[index].pc, where);
}

static void put_row(struct uwf_bytes *out, const struct uwf_html_case *shown, size_t index)
{
	const struct uwf_result *result = shown->result;
	uwf_markup(out, "<tr><th>#%zu</th><td class=\"%s\">", index,
		   differs(shown, index) ? "differs" : "");
	if (index < result->frame_count)
		put_frame(out, shown->kase->snapshot, result->frames, index);
	else if (index == result->frame_count)
		uwf_markup(out, "<i>%s</i>",
			   result->verdict == UWF_VERDICT_LOOP ? "and so on, without end"
			   : index			       ? "no more frames"
							       : "no frames");
	if (shown->truth_count)
		uwf_markup(out, "</td><td>");
	if (index < shown->truth_count)
		put_frame(out, shown->kase->snapshot, shown->truth, index);
	else if (index && index == shown->truth_count && !shown->truth_is_whole)
		uwf_markup(out, "<i>not known from here on</i>");
	uwf_markup(out, "</td></tr>\n");
}

static void put_gap(struct uwf_bytes *out, const struct uwf_html_case *shown, size_t count)
{
	if (count)
		uwf_markup(out, "<tr class=\"gap\"><th></th><td colspan=\"%d\">%s more</td></tr>\n",
			   shown->truth_count ? 2 : 1, uwf_words_count(count).text);
}

void uwf_html_put_frames(struct uwf_bytes *out, const struct uwf_html_case *shown)
{
	size_t reported_count = shown->result->frame_count, agreeing_count = count_agreeing(shown);
	size_t count = uwf_max(reported_count + (shown->result->verdict == UWF_VERDICT_LOOP),
			       shown->truth_count),
	       hidden_count = 0;
	if (!count)
		return;
	uwf_markup(out,
		   "<section class=\"frames whole\"><h4>Frames</h4><div class=\"scroll\"><table "
		   "class=\"mono\"><tr><th></th><th>As the target reported them</th>");
	if (shown->truth_count)
		uwf_markup(out, "<th>%s</th>",
			   shown->truth_was_watched   ? "True, as the calls were watched"
			   : shown->kase->edits.count ? "Before the edits, as libdw unwinds them"
						      : "As libdw unwinds them");
	uwf_markup(out, "</tr>\n");
	for (size_t i = 0; i < count; i++) {
		if (i >= HEAD_COUNT && !is_near(i, agreeing_count) && !is_near(i, reported_count)) {
			hidden_count++;
			continue;
		}
		put_gap(out, shown, hidden_count);
		hidden_count = 0;
		put_row(out, shown, i);
	}
	put_gap(out, shown, hidden_count);
	uwf_markup(out, "</table></div></section>\n");
}
