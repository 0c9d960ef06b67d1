/** Causes that lie in the recorded program: its unwind tables are wrong or missing. */
#pragma once

#include "replay/causes/evidence.h"

/** @walk is the exact one, and @fault is what it has. Returns false if they are not the cause. */
bool uwf_cause_find_in_program(const struct uwf_evidence *evidence,
			       const struct uwf_table_walk *walk,
			       const struct uwf_table_fault *fault, struct uwf_cause *cause);
