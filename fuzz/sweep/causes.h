/** Gathers a sweep's failures by cause, and in the end confirms and saves one case for each. */
#pragma once

#include "fuzz/sweep/options.h"
#include "replay/runner.h"

/** Runners are numbered: the tables first, then the handler, then each target. */
enum { UWF_RUNNER_TABLES, UWF_RUNNER_HANDLER, UWF_RUNNER_FIRST_TARGET };
enum { UWF_RUNNER_COUNT = UWF_RUNNER_FIRST_TARGET + UWF_REPLAY_TARGETS_MAX };

struct uwf_gathered_cause;

/** `{0}` has none. */
struct uwf_gathered_causes {
	struct uwf_id_set by_id;
	struct uwf_gathered_cause **items;
	size_t count;
};

void uwf_gathered_causes_deinit(struct uwf_gathered_causes *causes);

/** Notes an unconfirmed @failure, which has its cause, of runner number @runner_index. */
struct uwf_gathered_cause *uwf_gathered_causes_add(struct uwf_gathered_causes *causes,
						   size_t runner_index, const struct uwf_case *kase,
						   const struct uwf_result *failure);
/** Runs @kase, and adds it if it fails. Otherwise @cause_out is NULL. */
UWF_CHECKED struct uwf_error *uwf_gathered_causes_judge(struct uwf_gathered_causes *causes,
							struct uwf_runner *runner,
							size_t runner_index, struct uwf_case *kase,
							struct uwf_gathered_cause **cause_out);
/** Notes that a runner fails for the same cause at @count more instructions. */
void uwf_gathered_cause_count(struct uwf_gathered_cause *cause, size_t runner_index,
			      uint64_t count);
/** Notes that the tables fail for the same cause at another instruction, in ELF addresses. */
void uwf_gathered_cause_extend(struct uwf_gathered_cause *cause, struct uwf_range instruction);

/**
 * Confirms, saves and reports each, and counts it in @stats. The files of earlier sweeps for the
 * same causes are removed.
 */
UWF_CHECKED struct uwf_error *uwf_gathered_causes_save(struct uwf_gathered_causes *causes,
						       struct uwf_runner *const *runners,
						       const struct uwf_sweep_options *options,
						       struct uwf_sweep_stats *stats);
