#include "fuzz/hosts/results.h"

#include "corpus/case_file.h"
#include "fuzz/confirm.h"
#include "fuzz/jobs.h"
#include "fuzz/output/layout.h"
#include "fuzz/output/tested_json.h"
#include "process/tool.h"

#include <jansson.h>
#include <string.h>

enum { TEXT_MAX_SIZE = 16 << 20 };

static struct uwf_error *read_text(const char *folder, const char *name, struct uwf_bytes *text)
{
	UWF_FORMAT(path, "%s/%s", folder, name);
	if (uwf_path_exists(path))
		UWF_TRY(uwf_file_read(path, TEXT_MAX_SIZE, text));
	while (text->size && text->data[text->size - 1] == '\n')
		text->size--;
	return NULL;
}

static uint64_t count_at(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

static struct uwf_error *add_stats(const struct uwf_shard_results *results, const char *folder)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_TRY(read_text(folder, "summary", &file));
	const char *text = uwf_bytes_text(&file), *last = strrchr(text, '\n');
	json_auto_t *summary = json_loads(last ? last : text, 0, NULL);
	struct uwf_tested tested;
	if (!json_object_get(summary, "execs") || !uwf_tested_read_json(summary, &tested))
		return uwf_error_create("its summary cannot be read");
	struct uwf_campaign_stats part = {
		.execs = count_at(summary, "execs"),
		.mutated_count = count_at(summary, "mutated"),
		.tested = tested,
		.probe_count = count_at(summary, "probes"),
		.coverage = count_at(summary, "coverage"),
		.mean_frames = json_number_value(json_object_get(summary, "mean_frames")),
	};
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		part.verdict_counts[verdict] =
			count_at(json_object_get(summary, "verdicts"), uwf_verdict_name(verdict));
	uwf_campaign_stats_add(results->stats, &part);
	if (results->options->reached)
		uwf_reached_add_json(results->options->reached,
				     json_object_get(summary, "reached"));
	return NULL;
}

/** It runs here once more, so that a file says what a replay here would. */
static struct uwf_error *add_finding(const struct uwf_shard_results *results, const char *path)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *sent = NULL;
	UWF_TRY(uwf_case_load(path, &sent));
	if (!sent->finding || !uwf_findings_want(results->findings, sent))
		return NULL;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *retried = NULL;
	enum uwf_verdict verdict = UWF_VERDICT_INCOMPLETE;
	UWF_TRY(uwf_confirm_mildest(results->options->runner, sent, &retried, &verdict));
	if (retried->finding)
		return uwf_findings_add(results->findings, &retried);
	results->options->observer->notice(
		"warning: %s was confirmed on another host, and is %s here",
		sent->finding->result.signature, uwf_verdict_name(verdict));
	return uwf_findings_add(results->findings, &sent);
}

struct uwf_error *uwf_shard_results_add(const struct uwf_shard_results *results,
					const char *archive)
{
	UWF_FORMAT(folder, "%s.files", archive);
	UWF_FORMAT(found, "%s/found", folder);
	UWF_TRY(uwf_folder_create(folder));
	UWF_TRY(uwf_tool_run((const char *[]){"tar", "--no-same-permissions", "-C", folder, "-xof",
					      archive, NULL},
			     NULL));
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_folder_list_findings(found, &paths));
	struct uwf_error *err = add_stats(results, folder);
	for (size_t i = 0; i < paths.count; i++)
		err = uwf_error_first(err, add_finding(results, paths.items[i]));
	size_t file_count = 0;
	UWF_TRY(uwf_error_first(
		err, uwf_folder_add_state(results->options->folder, found, &file_count)));
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes problems = {0};
	UWF_TRY(read_text(folder, "problems", &problems));
	const char *text = uwf_bytes_text(&problems);
	return *text ? uwf_error_create("%.*s", (int)strcspn(text, "\n"), text) : NULL;
}
