/** What a failure's verdict and frames say of its cause, where its signature says nothing. */
#pragma once

#include "core/result.h"

enum uwf_shape {
	/** Neither a loop nor a hang. */
	UWF_SHAPE_NONE,
	UWF_SHAPE_CYCLE_OF_ONE,
	UWF_SHAPE_CYCLE_OF_SEVERAL,
	UWF_SHAPE_NO_CYCLE,
	UWF_SHAPE_HANG_AT_START,
	UWF_SHAPE_HANG_IN_WALK,
};

/** It rests on the reported frames alone, since where a run is stopped is a matter of chance. */
enum uwf_shape uwf_result_shape(const struct uwf_result *result);

/** Such as "reports one frame without end". Causes' ids are made from these words. */
const char *uwf_shape_describe(enum uwf_shape shape);

/** The other failures come of how the target behaves, whatever the stack and its tables are. */
static inline bool uwf_verdict_may_be_of_tables(enum uwf_verdict verdict)
{
	return verdict != UWF_VERDICT_UNSAFE && verdict != UWF_VERDICT_CLOBBER &&
	       verdict != UWF_VERDICT_STACK;
}
