/** Runs a target on cases, with any back end, and gives repeatable verdicts. */
#pragma once

#include "replay/backend.h"

struct uwf_mailbox;
struct uwf_runner;
struct uwf_strings;
struct uwf_supervisor;

/** A target that cannot be loaded fails here. The strings of @spec are borrowed. */
UWF_CHECKED struct uwf_error *uwf_runner_create(const struct uwf_target_spec *spec,
						struct uwf_runner **runner_out);
void uwf_runner_destroy(struct uwf_runner *runner);
UWF_DEFINE_AUTO(struct uwf_runner, uwf_runner_destroy)

/** Whether several jobs or hosts can share a campaign on this target. */
bool uwf_target_can_spread(const char *name);
/** Whether the target is the recorded program's own code, which takes the user's consent. */
bool uwf_target_runs_recorded_code(const char *name);

const struct uwf_target_spec *uwf_runner_spec(const struct uwf_runner *runner);
const struct uwf_target_info *uwf_runner_target(const struct uwf_runner *runner);
/** The build that has judged @kase. A bundled native target has one for each architecture. */
const struct uwf_target_info *uwf_runner_target_for(const struct uwf_runner *runner,
						    const struct uwf_case *kase);
/** False for a native plug-in and a case of another architecture, which is always `incomplete`. */
bool uwf_runner_can_run(const struct uwf_runner *runner, const struct uwf_case *kase);
/** False if that would run recorded code which the user has not agreed to. */
bool uwf_runner_may_run(const struct uwf_runner *runner, const struct uwf_case *kase);

/**
 * Runs each case as verdict/confirm.h says. Modules must be loaded. The caller releases each of the
 * @count results. A confirmed failure in a live program gives its case a new snapshot, which has
 * all the memory that it takes to repeat it.
 */
UWF_CHECKED struct uwf_error *uwf_runner_judge(struct uwf_runner *runner,
					       struct uwf_case *const *cases, size_t count,
					       enum uwf_rigor rigor,
					       struct uwf_result *results_out);
/** Lets the runs start while the caller does something else. The next call judges these cases. */
UWF_CHECKED struct uwf_error *uwf_runner_begin(struct uwf_runner *runner,
					       struct uwf_case *const *cases, size_t count);

/**
 * Gives @result, if it is a failure, its cause. That may run variants of @kase, with none begun.
 * An unconfirmed cause may rest on what a variant of an earlier case has shown.
 */
UWF_CHECKED struct uwf_error *uwf_runner_explain(struct uwf_runner *runner,
						 const struct uwf_case *kase, enum uwf_rigor rigor,
						 struct uwf_result *result);

/** Makes @kase a finding of this target. Takes what @result holds, which is a confirmed failure. */
void uwf_runner_attach_finding(const struct uwf_runner *runner, struct uwf_case *kase,
			       struct uwf_result *result);
/** Judges a copy of @kase with confirmation. The copy is a finding if it fails. */
UWF_CHECKED struct uwf_error *uwf_runner_confirm(struct uwf_runner *runner,
						 const struct uwf_case *kase,
						 struct uwf_case **copy_out,
						 enum uwf_verdict *verdict_out);

/** Gives the terminal to gdb, on a case that gave @result. Returns when the user has left it. */
UWF_CHECKED struct uwf_error *uwf_runner_debug(struct uwf_runner *runner, struct uwf_case *kase,
					       const struct uwf_result *result);

/** Has @fuzzer start a libFuzzer process for this target, with libFuzzer's @flags. */
UWF_CHECKED struct uwf_error *uwf_runner_start_fuzzer(struct uwf_runner *runner,
						      struct uwf_supervisor *fuzzer,
						      const struct uwf_strings *flags);
/** Gives the runs that it does for that fuzzer @breakpoints, which are borrowed, or with NULL none.
 */
void uwf_runner_set_breakpoints(struct uwf_runner *runner, struct uwf_breakpoints *breakpoints);
/**
 * Answers its UWF_MESSAGE_REQUEST, which is about @base, or NULL if there is no such case. Returns
 * false if this target's fuzzer should never send one.
 */
bool uwf_runner_serve_fuzzer(struct uwf_runner *runner, const struct uwf_case *base,
			     struct uwf_mailbox *box);
/** After a campaign: what kept those requests from being done, if anything did. */
UWF_CHECKED struct uwf_error *uwf_runner_finish_fuzzing(struct uwf_runner *runner);
