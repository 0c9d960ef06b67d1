/** A snapshot plus edits: the unit that is run, minimized and saved. */
#pragma once

#include "core/origin.h"
#include "core/result.h"

/** Where a native target runs. */
enum uwf_stack_choice { UWF_STACK_AS_DECLARED, UWF_STACK_RESTORED, UWF_STACK_ALTERNATE };

/** How a case failed when it was saved. */
struct uwf_finding {
	char *target;
	/** Whether that name is enough to run it again. A case never names a file to load. */
	bool bundled;
	/** Of the library under test, in hex, or "sha256:HASH" if it has none. May be empty. */
	char *build_id;
	/** The options that the failure may depend on. 0 stands for the default. */
	uint64_t timeout_ms, memory_limit_size, stack_budget_size;
	uint8_t stack_choice;
	struct uwf_result result;
};

void uwf_finding_destroy(struct uwf_finding *finding);

void uwf_finding_encode(const struct uwf_finding *finding, struct uwf_bytes *out);
UWF_CHECKED struct uwf_error *uwf_finding_decode(struct uwf_reader body,
						 struct uwf_finding **finding_out);

struct uwf_case {
	struct uwf_snapshot *snapshot;
	struct uwf_edits edits;
	struct uwf_origins origins;
	/** NULL unless the case was saved as a finding. */
	struct uwf_finding *finding;
};

/** A case with no edits. Takes its own reference to @snapshot. */
struct uwf_case *uwf_case_create(struct uwf_snapshot *snapshot);
void uwf_case_destroy(struct uwf_case *kase);
UWF_DEFINE_AUTO(struct uwf_case, uwf_case_destroy)

/** A copy to be changed: it shares the snapshot, and is not a finding. */
struct uwf_case *uwf_case_derive(const struct uwf_case *kase);

/** Whether @kase, which may be NULL, is a finding with @signature. */
static inline bool uwf_case_has_signature(const struct uwf_case *kase, const char *signature)
{
	return kase && kase->finding && uwf_result_has_signature(&kase->finding->result, signature);
}

/** A UWF_TAG_SNAPSHOT record and a UWF_TAG_EDITS record. */
void uwf_case_put_body(const struct uwf_case *kase, struct uwf_bytes *out);
