/** Causes that lie in the target, on a state that the program really had. */
#pragma once

#include "replay/causes/evidence.h"

/** @walk is the exact one, and @fault is what it has. The blame may come out as `unknown`. */
UWF_CHECKED struct uwf_error *uwf_cause_find_in_unwinder(const struct uwf_evidence *evidence,
							 const struct uwf_table_walk *walk,
							 const struct uwf_table_fault *fault,
							 struct uwf_cause *cause);

/** Whether following frame pointers from the interrupted one leads to the address of the crash. */
bool uwf_evidence_has_false_frame_pointer(const struct uwf_evidence *evidence);
/** Whether the crash is a read that starts on a readable page, and ends on one that is not. */
bool uwf_evidence_reads_past_page(const struct uwf_evidence *evidence);

/** Fills in @cause only if the target crashes where a walk should end, by using the tables of other
 * code.
 */
UWF_CHECKED struct uwf_error *uwf_cause_find_in_neighbour(const struct uwf_evidence *evidence,
							  const struct uwf_table_walk *walk,
							  struct uwf_cause *cause);
