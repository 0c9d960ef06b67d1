/** Gathers the report of a replay. */
#pragma once

#include "cli/replay_report.h"
#include "cli/report/output.h"

/** Adds what target number @index, run as @spec says, made of the case. */
void uwf_replay_log_add(struct uwf_report *report, const struct uwf_cli *cli,
			const struct uwf_replayed *replayed, size_t index,
			const struct uwf_target_spec *spec);
