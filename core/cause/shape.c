#include "core/cause/shape.h"

/** The frames of a loop end with the first that was seen to come again. */
static enum uwf_shape shape_of_loop(const struct uwf_frame *frames, size_t count)
{
	for (size_t period = 1; period < count; period++) {
		const struct uwf_frame *last = &frames[count - 1], *earlier = last - period;
		if (earlier->pc == last->pc && earlier->sp == last->sp)
			return period == 1 ? UWF_SHAPE_CYCLE_OF_ONE : UWF_SHAPE_CYCLE_OF_SEVERAL;
	}
	return UWF_SHAPE_NO_CYCLE;
}

enum uwf_shape uwf_result_shape(const struct uwf_result *result)
{
	if (result->verdict == UWF_VERDICT_HANG)
		return result->frame_count ? UWF_SHAPE_HANG_IN_WALK : UWF_SHAPE_HANG_AT_START;
	return result->verdict == UWF_VERDICT_LOOP
		       ? shape_of_loop(result->frames, result->frame_count)
		       : UWF_SHAPE_NONE;
}

const char *uwf_shape_describe(enum uwf_shape shape)
{
	static const char *const words[] = {
		[UWF_SHAPE_NONE] = "",
		[UWF_SHAPE_CYCLE_OF_ONE] = "reports one frame without end",
		[UWF_SHAPE_CYCLE_OF_SEVERAL] = "goes round a cycle of frames without end",
		[UWF_SHAPE_NO_CYCLE] = "reports frames without end",
		[UWF_SHAPE_HANG_AT_START] = "hangs",
		[UWF_SHAPE_HANG_IN_WALK] = "hangs in the middle of its walk",
	};
	return words[shape];
}
