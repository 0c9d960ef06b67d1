#include "cli/print/result.h"

#include "base/file.h"
#include "cli/common/console.h"
#include "report/describe/cause.h"
#include "report/describe/frames_json.h"
#include "report/describe/stacks.h"
#include "report/describe/text.h"

#include <inttypes.h>

enum { FRAMES_SHOWN_MAX = 256 };

void uwf_print_indented(const struct uwf_strings *lines)
{
	for (size_t i = 0; i < lines->count; i++)
		uwf_print_line("%s%s", *lines->items[i] ? "  " : "", lines->items[i]);
}

void uwf_print_failure(const struct uwf_snapshot *snapshot, const struct uwf_result *result)
{
	UWF_AUTO(uwf_freep) char *outcome = uwf_describe_outcome(snapshot, result);
	uwf_print_line("  %s", outcome);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings lines = {0};
	uwf_describe_target_stack(result, &lines);
	uwf_print_indented(&lines);
	uwf_print_cause(&result->cause);
}

void uwf_print_cause(const struct uwf_cause *cause)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings lines = {0};
	uwf_describe_cause(cause, &lines);
	uwf_print_indented(&lines);
}

void uwf_print_frames(const struct uwf_snapshot *snapshot, const struct uwf_result *result)
{
	for (size_t i = 0; i < uwf_min(result->frame_count, FRAMES_SHOWN_MAX); i++) {
		uint64_t pc = result->frames[i].pc;
		UWF_AUTO(uwf_freep) char *where = uwf_describe_frame(snapshot, result->frames, i);
		uwf_print_line("  #%-3zu 0x%012" PRIx64 "  %s", i, pc, where);
	}
	if (result->frame_count > FRAMES_SHOWN_MAX)
		uwf_print_line("  and %zu more, which --json lists",
			       result->frame_count - FRAMES_SHOWN_MAX);
}

/** The true stack, as a correct target would report it. */
static struct uwf_result as_result(const struct uwf_snapshot *snapshot)
{
	return (struct uwf_result){.frames = uwf_true_frames_copy(snapshot),
				   .frame_count = snapshot->true_frame_count};
}

void uwf_true_stack_print(const struct uwf_snapshot *snapshot)
{
	if (!snapshot->true_frame_count)
		return;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = as_result(snapshot);
	uwf_print_heading("True call stack, out to the caller of the stepped function");
	uwf_print_frames(snapshot, &result);
}

json_t *uwf_true_stack_json(const struct uwf_snapshot *snapshot)
{
	if (!snapshot->true_frame_count)
		return json_null();
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = as_result(snapshot);
	json_t *list = uwf_frames_json(snapshot, &result);
	for (size_t i = 0; i < snapshot->true_frame_count; i++) {
		const struct uwf_true_frame *frame = &snapshot->true_frames[i];
		json_object_update_new(json_array_get(list, i),
				       json_pack("{so sb}", "sp", uwf_json_addr(frame->sp),
						 "interrupted", frame->interrupted));
	}
	return list;
}
