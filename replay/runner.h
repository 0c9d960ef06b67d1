/** Runs a target on cases and gives verdicts that depend on nothing else. */
#pragma once

#include "core/case.h"
#include "replay/targets.h"

struct uwf_runner;

/** Starts a worker, so a target that cannot be loaded fails here. @spec's name is borrowed. */
UWF_CHECKED struct uwf_error *uwf_runner_create(const struct uwf_target_spec *spec,
						struct uwf_runner **runner_out);
void uwf_runner_destroy(struct uwf_runner *runner);
UWF_DEFINE_AUTO(struct uwf_runner, uwf_runner_destroy)

struct uwf_target_info {
	/** The target's own name for itself. */
	char *name;
	bool bundled, native;
	/** enum uwf_target_flags */
	uint32_t flags;
	/** The file of the library under test, and its build-id in hex. */
	char *library_path, *build_id;
};

const struct uwf_target_info *uwf_runner_target(const struct uwf_runner *runner);

/** The build that has judged @kase. A bundled native target has one for each architecture. */
const struct uwf_target_info *uwf_runner_target_for(const struct uwf_runner *runner,
						    const struct uwf_case *kase);

/** False for a native plug-in and a case of another architecture, which is always `incomplete`. */
bool uwf_runner_can_run(const struct uwf_runner *runner, const struct uwf_case *kase);

/** False if that would run recorded code which the user has not agreed to. */
bool uwf_runner_may_run(const struct uwf_runner *runner, const struct uwf_case *kase);

enum uwf_rigor {
	/** In the persistent worker, with short limits. A failure is only a candidate. */
	UWF_RIGOR_TRIAL,
	/** As a trial, and then each failure again in fresh processes, with the full limits. */
	UWF_RIGOR_CONFIRM,
};

/**
 * Runs each case with two different fillers in what it lacks, and calls it `incomplete` if they
 * give different results. Modules must be loaded. The caller releases each of @count results.
 */
UWF_CHECKED struct uwf_error *uwf_runner_judge(struct uwf_runner *runner,
					       struct uwf_case *const *cases, size_t count,
					       enum uwf_rigor rigor,
					       struct uwf_result *results_out);

/** Lets the worker start while the caller does something else. The next call judges these cases. */
UWF_CHECKED struct uwf_error *uwf_runner_begin(struct uwf_runner *runner,
					       struct uwf_case *const *cases, size_t count);

/** Makes @kase a finding of this target. Takes what @result holds, which is a confirmed failure. */
void uwf_runner_attach_finding(const struct uwf_runner *runner, struct uwf_case *kase,
			       struct uwf_result *result);
