/**
 * A campaign's coverage of a target that was built without instrumentation. Only the fuzzer's quick
 * runs meet its breakpoints, and only on x86-64.
 */
#pragma once

#include "fuzz/options.h"

struct uwf_coverage;

/**
 * For one job, whose @fuzzer has not started yet. @parent is the coverage of the campaign that
 * forked the job, or NULL. Gives NULL if there is to be none, which the other functions accept.
 */
UWF_CHECKED struct uwf_error *uwf_coverage_create(const struct uwf_campaign_options *options,
						  struct uwf_runner *runner,
						  struct uwf_supervisor *fuzzer,
						  const struct uwf_coverage *parent,
						  struct uwf_coverage **coverage_out);
/** The runner must still exist. */
void uwf_coverage_destroy(struct uwf_coverage *coverage);

/** Give it each of the fuzzer's events. Returns true for a request, which it has answered. */
bool uwf_coverage_take_event(struct uwf_coverage *coverage, const struct uwf_worker_event *event);

/** After the last run. A job hands over what it reached, and its parent adds all to the options. */
void uwf_coverage_finish(struct uwf_coverage *coverage);
