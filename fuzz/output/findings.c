#include "fuzz/output/findings.h"

#include "core/cause/edit_role.h"
#include "core/cause/rank.h"
#include "corpus/digest.h"
#include "fuzz/output/layout.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct met_signature {
	struct uwf_id hash;
	bool is_unedited;
};

struct uwf_dormant_finding {
	/** That of its cause, or of its signature if it has none. */
	struct uwf_id hash;
	char *path;
};

static void kept_empty(struct uwf_kept_finding *kept)
{
	uwf_case_destroy(kept->held);
	uwf_cause_deinit(&kept->cause);
	free(kept->signature);
	free(kept->path);
}

static void kept_destroy(void *kept)
{
	kept_empty(kept);
	free(kept);
}

void uwf_findings_deinit(struct uwf_findings *findings)
{
	uwf_id_set_clear(&findings->causes, kept_destroy);
	uwf_id_set_clear(&findings->signatures, free);
	free(findings->kept);
	for (size_t i = 0; i < findings->dormant_count; i++)
		free(findings->dormant[i].path);
	free(findings->dormant);
}

static bool waits_for_end(const struct uwf_case *kase)
{
	return uwf_edits_grade(&kase->edits) == UWF_GRADE_CORRUPT ||
	       uwf_edits_role(&kase->edits, kase->snapshot) == UWF_ROLE_ARGUMENT;
}

static struct uwf_id hash_text(const char *text)
{
	return uwf_digest(text, strlen(text));
}

/** Every target that fails on a fault in tables has the same id for it. */
static struct uwf_id hash_of(const struct uwf_findings *findings, const struct uwf_case *kase)
{
	const struct uwf_finding *finding = kase->finding;
	const char *id = finding->result.cause.id;
	UWF_FORMAT(key, "%s %s %s", id ? id : finding->result.signature, finding->target,
		   findings->by_build ? finding->build_id : "");
	return hash_text(key);
}

static struct uwf_kept_finding *find(const struct uwf_findings *findings,
				     const struct uwf_case *kase)
{
	struct uwf_id hash = hash_of(findings, kase);
	return uwf_id_set_find(&findings->causes, &hash);
}

static const struct met_signature *find_signature(const struct uwf_findings *findings,
						  const char *signature)
{
	struct uwf_id hash = hash_text(signature);
	return uwf_id_set_find(&findings->signatures, &hash);
}

bool uwf_findings_would_keep(const struct uwf_findings *findings, const struct uwf_case *kase)
{
	const struct uwf_kept_finding *kept = find(findings, kase);
	return !kept || (kept->held && uwf_case_rank(kase) < kept->rank);
}

bool uwf_findings_want(const struct uwf_findings *findings, const struct uwf_case *kase)
{
	const struct met_signature *met = find_signature(findings, kase->finding->result.signature);
	return !met || (!met->is_unedited && !kase->edits.count) ||
	       uwf_findings_would_keep(findings, kase);
}

static void note_signature(struct uwf_findings *findings, const struct uwf_case *kase)
{
	const struct uwf_result *failure = &kase->finding->result;
	bool is_new;
	struct met_signature *met = uwf_id_set_get(
		&findings->signatures, hash_text(failure->signature), sizeof(*met), &is_new);
	met->is_unedited |= !kase->edits.count;
	if (is_new && findings->meet && !findings->forward)
		findings->meet(findings->context, failure);
}

/** Reports @kept unless that has been done. Its `also_unedited` may change afterwards too. */
static void report(const struct uwf_findings *findings, struct uwf_kept_finding *kept)
{
	kept->also_unedited = kept->rank != UWF_RANK_UNEDITED &&
			      find_signature(findings, kept->signature)->is_unedited;
	if (kept->held && findings->report && !findings->forward)
		findings->report(findings->context, kept, kept->held);
	uwf_case_destroy(UWF_TAKE(kept->held));
}

/** Takes @path and *@kase. */
static void keep(struct uwf_findings *findings, char *path, struct uwf_case **kase)
{
	const struct uwf_result *failure = &(*kase)->finding->result;
	struct uwf_id hash = hash_of(findings, *kase);
	bool is_new;
	struct uwf_kept_finding *kept =
		uwf_id_set_get(&findings->causes, hash, sizeof(*kept), &is_new);
	if (is_new)
		*UWF_APPEND(findings->kept, findings->count) = kept;
	if (path && kept->path)
		unlink(kept->path);
	kept_empty(kept);
	*kept = (struct uwf_kept_finding){.hash = hash,
					  .path = path,
					  .signature = uwf_alloc_string(failure->signature),
					  .cause = uwf_cause_clone(&failure->cause),
					  .rank = uwf_case_rank(*kase)};
	kept->held = UWF_TAKE(*kase);
	if (!findings->holds_all && !waits_for_end(kept->held))
		report(findings, kept);
}

struct uwf_error *uwf_findings_add(struct uwf_findings *findings, struct uwf_case **kase)
{
	if (findings->forward && uwf_findings_want(findings, *kase))
		UWF_TRY(findings->forward(findings->context, *kase));
	note_signature(findings, *kase);
	if (!uwf_findings_would_keep(findings, *kase))
		return NULL;
	char *path = NULL;
	if (!findings->forward)
		UWF_TRY(uwf_folder_save_finding(findings->folder, *kase, &path));
	keep(findings, path, kase);
	return NULL;
}

void uwf_findings_keep(struct uwf_findings *findings, const char *path, struct uwf_case **kase)
{
	note_signature(findings, *kase);
	if (uwf_findings_would_keep(findings, *kase))
		keep(findings, uwf_alloc_string(path), kase);
	else if (!uwf_path_is_same(path, find(findings, *kase)->path))
		unlink(path);
}

void uwf_findings_note_dormant(struct uwf_findings *findings, const char *path,
			       const struct uwf_case *kase)
{
	const struct uwf_result *failure = &kase->finding->result;
	*UWF_APPEND(findings->dormant, findings->dormant_count) = (struct uwf_dormant_finding){
		failure->cause.id ? hash_of(findings, kase) : hash_text(failure->signature),
		uwf_alloc_string(path)};
}

static int compare_ranks(const void *left, const void *right)
{
	const struct uwf_kept_finding *first = *(struct uwf_kept_finding *const *)left,
				      *second = *(struct uwf_kept_finding *const *)right;
	int order = uwf_order(first->rank, second->rank);
	return order ? order : memcmp(&first->hash, &second->hash, sizeof(first->hash));
}

static void sort(struct uwf_findings *findings)
{
	if (findings->count)
		qsort(findings->kept, findings->count, sizeof(struct uwf_kept_finding *),
		      compare_ranks);
}

void uwf_findings_release(struct uwf_findings *findings)
{
	findings->holds_all = false;
	sort(findings);
	for (size_t i = 0; i < findings->count; i++)
		if (findings->kept[i]->held && !waits_for_end(findings->kept[i]->held))
			report(findings, findings->kept[i]);
}

void uwf_findings_finish(struct uwf_findings *findings)
{
	sort(findings);
	for (size_t i = 0; i < findings->count; i++)
		report(findings, findings->kept[i]);
	UWF_EACH(dormant, findings->dormant, findings->dormant_count)
		if (uwf_id_set_find(&findings->causes, &dormant->hash) ||
		    uwf_id_set_find(&findings->signatures, &dormant->hash))
			unlink(dormant->path);
}
