#include "report/describe/stacks.h"
#include "report/describe/text.h"
#include "report/html/page.h"
#include "report/plain.h"
#include "report/words.h"

#include <inttypes.h>

static void put_frame(struct uwf_bytes *out, const struct uwf_snapshot *snapshot,
		      const struct uwf_frame *frames, size_t index)
{
	UWF_AUTO(uwf_freep) char *where = uwf_describe_frame(snapshot, frames, index);
	uwf_markup(out, "<span class=\"soft\">0x%" PRIx64 "</span> %s", frames[index].pc, where);
}

static void put_note(struct uwf_bytes *out, const char *note)
{
	if (*note)
		uwf_markup(out, "<i>%s</i>", note);
}

static void put_row(struct uwf_bytes *out, const struct uwf_snapshot *snapshot,
		    const struct uwf_stack_pair *pair, size_t index)
{
	uwf_markup(out, "<tr><th>#%zu</th><td class=\"%s\">", index,
		   uwf_stack_pair_differs(pair, index) ? "differs" : "");
	if (index < pair->result->frame_count)
		put_frame(out, snapshot, pair->result->frames, index);
	put_note(out, uwf_stack_pair_reported_note(pair, index));
	if (pair->truth_count)
		uwf_markup(out, "</td><td>");
	if (index < pair->truth_count)
		put_frame(out, snapshot, pair->truth, index);
	put_note(out, uwf_stack_pair_true_note(pair, index));
	uwf_markup(out, "</td></tr>\n");
}

void uwf_html_put_frames(struct uwf_bytes *out, const struct uwf_html_case *shown)
{
	struct uwf_stack_pair pair = {shown->result, shown->truth, shown->truth_count,
				      shown->truth_is_whole};
	size_t count = uwf_stack_pair_row_count(&pair);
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
	for (size_t i = 0; i < count;) {
		size_t next = uwf_stack_pair_next_row(&pair, i);
		if (next > i)
			uwf_markup(
				out,
				"<tr class=\"gap\"><th></th><td colspan=\"%d\">%s more</td></tr>\n",
				shown->truth_count ? 2 : 1, uwf_words_count(next - i).text);
		if (next < count)
			put_row(out, shown->kase->snapshot, &pair, next);
		i = next + 1;
	}
	uwf_markup(out, "</table></div></section>\n");
}
