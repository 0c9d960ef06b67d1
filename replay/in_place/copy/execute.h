/** Runs the handler of a copy once, on an edited context, and judges the run. */
#pragma once

#include "replay/in_place/copy/copy.h"

enum uwf_care {
	/** For fuzzing: pages stay hot, each trap works once, and a failure has no stack. */
	UWF_CARE_QUICK,
	UWF_CARE_EXACT,
	/** As exact, with the full time. */
	UWF_CARE_PATIENT,
};

struct uwf_attempt {
	/** Has no sites or signature. It is `abandoned` unless the handler returned. */
	struct uwf_result result;
	/** The handler's own registers and stack where it failed. May be NULL. */
	struct uwf_snapshot *handler_state;
};

void uwf_attempt_deinit(struct uwf_attempt *attempt);

/** Fails only if the process is lost. @attempt starts zeroed. */
UWF_CHECKED struct uwf_error *uwf_copy_run(struct uwf_copy *copy, const struct uwf_edits *edits,
					   const struct uwf_target_spec *limits, enum uwf_care care,
					   uint8_t filler, struct uwf_attempt *attempt);
