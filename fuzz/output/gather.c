#include "fuzz/output/gather.h"

#include "corpus/case_file.h"
#include "fuzz/output/layout.h"

static struct uwf_error *load_finding(const char *path, struct uwf_case **kase)
{
	UWF_TRY(uwf_case_load(path, kase));
	if ((*kase)->finding)
		return NULL;
	return uwf_error_hint(uwf_error_create("%s is not a finding", path),
			      "Without -o, 'merge' adds a snapshot to the corpus.");
}

struct uwf_error *uwf_gather_begin(struct uwf_gather *gather)
{
	gather->findings.holds_all = true;
	gather->findings.by_build = true;
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_folder_create(gather->findings.folder));
	UWF_TRY(uwf_folder_list_findings(gather->findings.folder, &paths));
	for (size_t i = 0; i < paths.count; i++) {
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
		struct uwf_error *err = load_finding(paths.items[i], &kase);
		if (err)
			gather->observer->problem(err);
		else
			uwf_findings_keep(&gather->findings, paths.items[i], &kase);
	}
	return NULL;
}

void uwf_gather_deinit(struct uwf_gather *gather)
{
	uwf_findings_deinit(&gather->findings);
}

static struct uwf_error *add_file(struct uwf_gather *gather, const char *path)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(load_finding(path, &kase));
	bool is_wanted = uwf_findings_would_keep(&gather->findings, kase);
	UWF_TRY(uwf_findings_add(&gather->findings, &kase));
	++*(is_wanted ? &gather->added_count : &gather->present_count);
	return NULL;
}

struct uwf_error *uwf_gather_add(struct uwf_gather *gather, const char *source)
{
	if (!uwf_path_is_folder(source))
		return add_file(gather, source);
	UWF_FORMAT(state, "%s/" UWF_STATE_FOLDER, source);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_folder_list(source, ".uwf", &paths));
	if (!paths.count && !uwf_path_exists(state))
		return uwf_error_hint(
			uwf_error_create("%s is not a campaign's folder", source),
			"Name a folder that 'fuzz -o' wrote. Corpora merge without -o.");
	for (size_t i = 0; i < paths.count && !gather->observer->interrupted(); i++) {
		gather->observer->problem(add_file(gather, paths.items[i]));
		gather->observer->progress("files", i + 1, paths.count);
	}
	return uwf_folder_add_state(gather->findings.folder, source, &gather->state_count);
}
