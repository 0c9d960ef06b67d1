/** Confirms a failure in fresh processes, which are more copies of the harness. */
#pragma once

#include "core/result.h"
#include "fuzz/harness/kit.h"
#include "replay/worker/sites.h"

/** The argument that makes a harness such a process. */
#define UWF_TRIAL_ARGUMENT "--unwindfuzz-trial"

/** How a run ended, in a form that can be shared. */
struct uwf_ruling {
	uint32_t verdict;
	struct uwf_fault fault;
	uint64_t frames_hash;
	char subject[64], detail[512];
	uint32_t site_count;
	struct uwf_ruling_site {
		char module[PATH_MAX];
		uint64_t offset;
	} sites[UWF_SITES_MAX];
};

/** As `replay` would judge the input: `incomplete` unless the runs with both fillers agree. */
void uwf_trial_judge(const struct uwf_kit *kit, const uint8_t *input, size_t input_size,
		     struct uwf_ruling *ruling_out);

/** The work of such a process, whose target is loaded. */
void uwf_trial_serve(const struct uwf_kit *kit) __attribute__((noreturn));
