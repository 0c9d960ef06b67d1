/** What the files of this folder reason from, and how they write down a cause. */
#pragma once

#include "core/cause/edit_role.h"
#include "replay/causes/experiment.h"
#include "replay/targets.h"
#include "verdict/tables.h"

struct uwf_evidence {
	const struct uwf_target_info *target;
	/** The case, with only the edits that the failure needs. */
	const struct uwf_snapshot *view;
	const struct uwf_result *result;
	struct uwf_experiment experiment;
	/** The snapshot that `view` shows. */
	struct uwf_snapshot *snapshot;
};

/** Gives @cause its blame, and an id that is a hash of that and of the formatted key. */
void uwf_cause_identify(struct uwf_cause *cause, enum uwf_blame blame, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/** The same, with a key of the signature and shape of @failure and the @role that it needs. */
void uwf_cause_identify_by_failure(struct uwf_cause *cause, enum uwf_blame blame,
				   const struct uwf_result *failure, enum uwf_edit_role role);

/** Points @cause at the place in the target at which it failed, or else at its library. */
void uwf_cause_locate_in_target(struct uwf_cause *cause, const struct uwf_evidence *evidence);

/** Adds the symbol that only debug information has and, once the range is set, the source line. */
void uwf_cause_add_debug_names(struct uwf_cause *cause, const struct uwf_evidence *evidence);

/** Such as "libgcc" or "the handler". */
const char *uwf_evidence_actor(const struct uwf_evidence *evidence);
/** What it did, to follow that name: such as "crashes". */
const char *uwf_evidence_failure(const struct uwf_evidence *evidence);

/** How many of the target's frames, from the first on, are those of @walk. */
size_t uwf_evidence_count_common(const struct uwf_evidence *evidence,
				 const struct uwf_table_walk *walk);
/** Whether the target crashed on reading at or just beside @addr. */
bool uwf_evidence_faults_at(const struct uwf_evidence *evidence, uint64_t addr);
/** Whether the target did what follows from @walk, which leaves the true stack at @index. */
bool uwf_evidence_follows(const struct uwf_evidence *evidence, const struct uwf_table_walk *walk,
			  size_t index);
