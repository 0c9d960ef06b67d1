#include "fuzz/findings.h"

#include "corpus/case_file.h"
#include "corpus/digest.h"

#include <stdlib.h>
#include <string.h>

void uwf_findings_deinit(struct uwf_findings *findings)
{
	uwf_id_set_clear(&findings->signatures, free);
}

static bool take_earlier(const char *path, struct uwf_case **kase)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *earlier = NULL;
	uwf_error_destroy(uwf_case_load(path, &earlier));
	const struct uwf_finding *finding = (*kase)->finding;
	if (!earlier || !earlier->finding ||
	    strcmp(earlier->finding->result.signature, finding->result.signature) != 0 ||
	    strcmp(earlier->finding->build_id, finding->build_id) != 0)
		return false;
	uwf_case_destroy(*kase);
	*kase = UWF_TAKE(earlier);
	return true;
}

struct uwf_error *uwf_findings_add(struct uwf_findings *findings, struct uwf_case **kase,
				   char **path_out)
{
	const struct uwf_result *result = &(*kase)->finding->result;
	struct uwf_id hash = uwf_digest(result->signature, strlen(result->signature));
	*path_out = NULL;
	if (!uwf_id_set_note(&findings->signatures, &hash))
		return NULL;
	UWF_AUTO(uwf_freep)
	char *path = uwf_alloc_format("%s/%s-%.*s.uwf", findings->folder,
				      uwf_verdict_name(result->verdict), UWF_ID_SHORT_LENGTH,
				      uwf_id_format(&hash).text);
	if (!take_earlier(path, kase))
		UWF_TRY(uwf_case_save(*kase, path));
	findings->count++;
	*path_out = UWF_TAKE(path);
	return NULL;
}
