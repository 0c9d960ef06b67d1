#include "verdict/blame.h"

#include "base/text.h"
#include "verdict/true_stack.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool gets_past(const struct uwf_snapshot *snapshot, const struct uwf_result *opinion,
		      size_t index)
{
	for (size_t i = 0; i <= index; i++)
		if (i >= opinion->frame_count ||
		    opinion->frames[i].pc != snapshot->true_frames[i].pc)
			return false;
	return true;
}

static char *describe(const struct uwf_snapshot *snapshot, uwf_locator *locate,
		      const struct uwf_true_frame *frame)
{
	struct uwf_location at = locate(snapshot->layout, frame->pc);
	if (!at.placement)
		return uwf_alloc_format("0x%" PRIx64, frame->pc);
	const char *module = uwf_path_name(at.placement->path);
	if (!at.symbol)
		return uwf_alloc_format("%s+0x%" PRIx64, module, at.offset);
	return uwf_alloc_format("%s+0x%" PRIx64 " (%s+0x%" PRIx64 ")", at.symbol->name,
				at.offset - at.symbol->range.start, module, at.offset);
}

static char *cfi_subject(const struct uwf_snapshot *snapshot, uwf_locator *locate,
			 const struct uwf_true_frame *frame)
{
	struct uwf_location at = locate(snapshot->layout, frame->pc - !frame->interrupted);
	return uwf_alloc_format("cfi:%s%s%s",
				at.placement ? uwf_path_name(at.placement->path) : "unknown",
				at.symbol ? ":" : "", at.symbol ? at.symbol->name : "");
}

void uwf_blame_wrong(const struct uwf_snapshot *snapshot, uwf_locator *locate,
		     const struct uwf_result *opinion, struct uwf_result *result)
{
	size_t index = result->wrong_index;
	if (index >= snapshot->true_frame_count)
		return;
	const struct uwf_true_frame *from = &snapshot->true_frames[index ? index - 1 : 0];
	bool cfi = index && opinion && gets_past(snapshot, opinion, index - 1) &&
		   !gets_past(snapshot, opinion, index) && !uwf_is_wild_call(snapshot, from);
	if (index && opinion && opinion->verdict == UWF_VERDICT_INCOMPLETE &&
	    !gets_past(snapshot, opinion, index)) {
		result->verdict = UWF_VERDICT_INCOMPLETE;
		result->gap = opinion->gap;
		return;
	}
	UWF_AUTO(uwf_freep) char *from_words = describe(snapshot, locate, from);
	UWF_AUTO(uwf_freep)
	char *true_words = describe(snapshot, locate, &snapshot->true_frames[index]);
	UWF_AUTO(uwf_freep) char *what = result->detail;
	UWF_AUTO(uwf_freep)
	char *where = index ? uwf_alloc_format("when it unwound from %s: frame #%zu is really %s",
					       from_words, index, true_words)
			    : uwf_alloc_format("in place of the interrupted one, %s", from_words);
	result->detail = uwf_alloc_format(
		"%s %s. The likelier cause is %s", what, where,
		cfi ? "the module's CFI at that instruction, since a second unwinder fails there "
		      "too"
		: !opinion ? "the target, since the frame pointers are right"
		: gets_past(snapshot, opinion, index)
			? "the target, since a second unwinder gets it right"
		: index && uwf_is_wild_call(snapshot, from)
			? "the target, since the wild call left its return address in the usual "
			  "place"
			: "unknown, since a second unwinder does not get that far");
	free(result->subject);
	result->subject = cfi ? cfi_subject(snapshot, locate, from) : NULL;
}

void uwf_blame_take_report(const char *output, struct uwf_result *result)
{
	free(UWF_TAKE(result->subject));
	result->report = uwf_alloc_string(output);
	const char *summary = strstr(output, "runtime error: ");
	if (!summary && (summary = strstr(output, "SUMMARY: ")))
		summary += strlen("SUMMARY: ");
	if (!summary)
		return;
	free(result->detail);
	result->detail = uwf_alloc_format("%.*s", (int)strcspn(summary, "\n"), summary);
}
