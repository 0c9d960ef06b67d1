#include "core/case.h"

#include <stdlib.h>

static const struct uwf_member target_members[] = {UWF_MEMBER(uwf_finding, target),
						   UWF_MEMBER(uwf_finding, bundled),
						   UWF_MEMBER(uwf_finding, build_id),
						   {0}};

static const struct uwf_member condition_members[] = {UWF_MEMBER(uwf_finding, timeout_ms),
						      UWF_MEMBER(uwf_finding, memory_limit_size),
						      UWF_MEMBER(uwf_finding, stack_budget_size),
						      UWF_MEMBER(uwf_finding, stack_choice),
						      {0}};

void uwf_finding_destroy(struct uwf_finding *finding)
{
	if (!finding)
		return;
	free(finding->target);
	free(finding->build_id);
	uwf_result_deinit(&finding->result);
	free(finding);
}
UWF_DEFINE_AUTO(struct uwf_finding, uwf_finding_destroy)

void uwf_finding_encode(const struct uwf_finding *finding, struct uwf_bytes *out)
{
	uwf_record_put_members(out, UWF_TAG_TARGET, target_members, finding);
	uwf_record_put_members(out, UWF_TAG_CONDITIONS, condition_members, finding);
	uwf_result_encode(&finding->result, out);
}

static struct uwf_error *decode_record(void *context, struct uwf_record *record)
{
	struct uwf_finding *finding = context;
	if (record->tag != UWF_TAG_CONDITIONS)
		return uwf_result_decode_record(&finding->result, record);
	uwf_members_read(&record->body, condition_members, finding);
	return NULL;
}

struct uwf_error *uwf_finding_decode(struct uwf_reader body, struct uwf_finding **finding_out)
{
	struct uwf_record first;
	if (!uwf_record_next(&body, &first) || first.tag != UWF_TAG_TARGET)
		return uwf_error_create("a finding names no target");
	UWF_AUTO(uwf_finding_destroyp) struct uwf_finding *finding = uwf_alloc(1, sizeof(*finding));
	uwf_members_read(&first.body, target_members, finding);
	UWF_TRY(uwf_record_each(body, decode_record, finding));
	if (first.body.failed || !finding->result.signature)
		return uwf_error_create("a finding is malformed");
	*finding_out = UWF_TAKE(finding);
	return NULL;
}

struct uwf_case *uwf_case_create(struct uwf_snapshot *snapshot)
{
	struct uwf_case *kase = uwf_alloc(1, sizeof(*kase));
	kase->snapshot = uwf_snapshot_ref(snapshot);
	return kase;
}

void uwf_case_destroy(struct uwf_case *kase)
{
	if (!kase)
		return;
	uwf_snapshot_unref(kase->snapshot);
	uwf_origins_deinit(&kase->origins);
	uwf_finding_destroy(kase->finding);
	free(kase);
}

struct uwf_case *uwf_case_derive(const struct uwf_case *kase)
{
	struct uwf_case *copy = uwf_case_create(kase->snapshot);
	copy->edits = kase->edits;
	UWF_EACH(origin, kase->origins.items, kase->origins.count)
		uwf_origins_add(&copy->origins, origin);
	return copy;
}

void uwf_case_put_body(const struct uwf_case *kase, struct uwf_bytes *out)
{
	size_t body_off = uwf_record_begin(out, UWF_TAG_SNAPSHOT);
	uwf_snapshot_encode(kase->snapshot, out);
	uwf_record_end(out, body_off);
	body_off = uwf_record_begin(out, UWF_TAG_EDITS);
	uwf_edits_encode(&kase->edits, out);
	uwf_record_end(out, body_off);
}
