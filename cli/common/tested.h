/** Says how much a job has tested, and refuses a pass that tested nothing. */
#pragma once

#include "replay/tally.h"

/** Prints the counts. @target may be NULL. */
void uwf_tested_print(const struct uwf_tested *tested, const char *target);

/** Warn if no walk was judged, and if a candidate did not repeat. */
void uwf_tested_warn_of_walks(const struct uwf_tested *tested, const char *target);
void uwf_tested_warn_of_candidates(const struct uwf_tested *tested, const char *target);

/** An error if no run was made, or if all were `incomplete`. */
UWF_CHECKED struct uwf_error *uwf_tested_check_verdicts(const uint64_t counts[UWF_VERDICT_COUNT]);

/**
 * For a target with no failure: an error if it did no work on the unedited cases in @sample, and a
 * warning if it did little.
 */
UWF_CHECKED struct uwf_error *uwf_tested_check_target(const struct uwf_tested *tested,
						      const struct uwf_target_spec *spec,
						      const struct uwf_target_info *target,
						      const struct uwf_idle_sample *sample);
/** The same for a target of a replay queue, whether or not it has failed. */
UWF_CHECKED struct uwf_error *uwf_tested_check_tally(const struct uwf_target_tally *tally);
