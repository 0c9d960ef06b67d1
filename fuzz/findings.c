#include "fuzz/findings.h"

#include "corpus/case_file.h"
#include "corpus/digest.h"

#include <stdlib.h>
#include <string.h>

struct uwf_met_signature {
	struct uwf_id hash;
	char *path;
	/** The corrupt case in that file, until it has been reported. */
	struct uwf_case *held;
};

static void signature_destroy(void *item)
{
	struct uwf_met_signature *signature = item;
	uwf_case_destroy(signature->held);
	free(signature->path);
	free(signature);
}

static bool is_corrupt(const struct uwf_case *kase)
{
	return uwf_edits_grade(&kase->edits) == UWF_GRADE_CORRUPT;
}

void uwf_findings_deinit(struct uwf_findings *findings)
{
	uwf_id_set_clear(&findings->signatures, signature_destroy);
	free(findings->met);
}

static bool take_earlier(const char *path, struct uwf_case **kase)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *earlier = NULL;
	uwf_error_destroy(uwf_case_load(path, &earlier));
	const struct uwf_finding *finding = (*kase)->finding;
	if (!earlier || !earlier->finding || (is_corrupt(earlier) && !is_corrupt(*kase)) ||
	    strcmp(earlier->finding->result.signature, finding->result.signature) != 0 ||
	    strcmp(earlier->finding->build_id, finding->build_id) != 0)
		return false;
	uwf_case_destroy(*kase);
	*kase = UWF_TAKE(earlier);
	return true;
}

struct uwf_error *uwf_findings_add(struct uwf_findings *findings, struct uwf_case **kase)
{
	const struct uwf_result *result = &(*kase)->finding->result;
	struct uwf_id hash = uwf_digest(result->signature, strlen(result->signature));
	struct uwf_met_signature *signature = uwf_id_set_find(&findings->signatures, &hash);
	if (signature && (!signature->held || is_corrupt(*kase)))
		return NULL;
	UWF_AUTO(uwf_freep)
	char *path = uwf_alloc_format("%s/%s-%.*s.uwf", findings->folder,
				      uwf_verdict_name(result->verdict), UWF_ID_SHORT_LENGTH,
				      uwf_id_format(&hash).text);
	if (!take_earlier(path, kase))
		UWF_TRY(uwf_case_save(*kase, path));
	if (!signature) {
		signature = uwf_alloc(1, sizeof(*signature));
		*signature = (struct uwf_met_signature){.hash = hash, .path = UWF_TAKE(path)};
		uwf_id_set_add(&findings->signatures, signature);
		*UWF_APPEND(findings->met, findings->count) = signature;
	}
	uwf_case_destroy(signature->held);
	signature->held = is_corrupt(*kase) ? UWF_TAKE(*kase) : NULL;
	if (!signature->held)
		findings->report(findings->context, signature->path, *kase);
	return NULL;
}

void uwf_findings_report_held(struct uwf_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		struct uwf_met_signature *signature = findings->met[i];
		if (signature->held)
			findings->report(findings->context, signature->path, signature->held);
		uwf_case_destroy(UWF_TAKE(signature->held));
	}
}
