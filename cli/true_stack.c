#include "cli/true_stack.h"

#include "cli/console.h"
#include "cli/describe.h"

/** As the result of a walk that was right.  */
static struct uwf_result as_result(const struct uwf_snapshot *snapshot)
{
	struct uwf_result result = {.frame_count = snapshot->true_frame_count};
	result.frames = uwf_alloc(result.frame_count, sizeof(*result.frames));
	for (size_t i = 0; i < result.frame_count; i++)
		result.frames[i].pc = snapshot->true_frames[i].pc;
	return result;
}

void uwf_true_stack_print(const struct uwf_snapshot *snapshot)
{
	if (!snapshot->true_frame_count)
		return;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = as_result(snapshot);
	uwf_print_blank_line();
	uwf_print_line("True call stack, out to the caller of the stepped function");
	uwf_describe_print_frames(snapshot, &result);
}

json_t *uwf_true_stack_json(const struct uwf_snapshot *snapshot)
{
	if (!snapshot->true_frame_count)
		return json_null();
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = as_result(snapshot);
	json_auto_t *described = json_object();
	uwf_describe_result_json(snapshot, &result, described);
	json_t *list = json_incref(json_object_get(described, "frames"));
	for (size_t i = 0; i < snapshot->true_frame_count; i++) {
		const struct uwf_true_frame *frame = &snapshot->true_frames[i];
		json_object_update_new(json_array_get(list, i),
				       json_pack("{so sb}", "sp", uwf_json_addr(frame->sp),
						 "interrupted", frame->interrupted));
	}
	return list;
}
