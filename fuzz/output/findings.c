#include "fuzz/output/findings.h"

#include "corpus/digest.h"
#include "fuzz/output/layout.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct uwf_met_signature {
	struct uwf_id hash;
	/** NULL if the finding was forwarded. */
	char *path;
	/** The corrupt case in that file, until it has been reported. */
	struct uwf_case *held;
};

struct uwf_dormant_finding {
	struct uwf_id hash;
	char *path;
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
	for (size_t i = 0; i < findings->dormant_count; i++)
		free(findings->dormant[i].path);
	free(findings->dormant);
}

static struct uwf_id hash_of(const struct uwf_findings *findings, const struct uwf_case *kase)
{
	UWF_FORMAT(key, "%s %s", kase->finding->result.signature,
		   findings->by_build ? kase->finding->build_id : "");
	return uwf_digest(key, strlen(key));
}

static struct uwf_met_signature *find(const struct uwf_findings *findings,
				      const struct uwf_case *kase)
{
	struct uwf_id hash = hash_of(findings, kase);
	return uwf_id_set_find(&findings->signatures, &hash);
}

bool uwf_findings_want(const struct uwf_findings *findings, const struct uwf_case *kase)
{
	const struct uwf_met_signature *signature = find(findings, kase);
	return !signature || (signature->held && !is_corrupt(kase));
}

/** The file of @kase's signature, or NULL. */
static const char *path_of(const struct uwf_findings *findings, const struct uwf_case *kase)
{
	const struct uwf_met_signature *signature = find(findings, kase);
	return signature ? signature->path : NULL;
}

/** Takes @path. */
static void note(struct uwf_findings *findings, char *path, struct uwf_case **kase)
{
	struct uwf_met_signature *signature = find(findings, *kase);
	if (!signature) {
		signature = uwf_alloc(1, sizeof(*signature));
		signature->hash = hash_of(findings, *kase);
		uwf_id_set_add(&findings->signatures, signature);
		*UWF_APPEND(findings->met, findings->count) = signature;
	}
	if (path && signature->path)
		unlink(signature->path);
	free(signature->path);
	signature->path = path;
	uwf_case_destroy(signature->held);
	signature->held = is_corrupt(*kase) ? UWF_TAKE(*kase) : NULL;
	if (path && !signature->held)
		findings->report(findings->context, path, *kase);
}

struct uwf_error *uwf_findings_add(struct uwf_findings *findings, struct uwf_case **kase)
{
	if (!uwf_findings_want(findings, *kase))
		return NULL;
	char *path = NULL;
	UWF_TRY(findings->forward ? findings->forward(findings->context, *kase)
				  : uwf_folder_save_finding(findings->folder, *kase, &path));
	note(findings, path, kase);
	return NULL;
}

void uwf_findings_keep(struct uwf_findings *findings, const char *path, struct uwf_case **kase)
{
	if (uwf_findings_want(findings, *kase))
		note(findings, uwf_alloc_string(path), kase);
	else if (!uwf_path_is_same(path, path_of(findings, *kase)))
		unlink(path);
}

void uwf_findings_note_dormant(struct uwf_findings *findings, const char *path,
			       const struct uwf_case *kase)
{
	*UWF_APPEND(findings->dormant, findings->dormant_count) =
		(struct uwf_dormant_finding){hash_of(findings, kase), uwf_alloc_string(path)};
}

void uwf_findings_report_held(struct uwf_findings *findings)
{
	if (findings->forward)
		return;
	for (size_t i = 0; i < findings->count; i++) {
		struct uwf_met_signature *signature = findings->met[i];
		if (signature->held)
			findings->report(findings->context, signature->path, signature->held);
		uwf_case_destroy(UWF_TAKE(signature->held));
	}
	for (size_t i = 0; i < findings->dormant_count; i++)
		if (uwf_id_set_find(&findings->signatures, &findings->dormant[i].hash))
			unlink(findings->dormant[i].path);
}
