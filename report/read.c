#include "report/read.h"

#include "corpus/case_file.h"
#include "corpus/digest.h"
#include "replay/runner.h"
#include "report/collect.h"
#include "report/command.h"

#include <stdlib.h>
#include <sys/stat.h>

struct reading {
	struct uwf_report *report;
	const struct uwf_known *known;
	const struct uwf_observer *observer;
	/** Of each case with its signature, since folders may hold copies. */
	struct uwf_id_set seen;
};

/** The rest goes on, and the report says what it lacks. */
static void note_problem(const struct reading *reading, struct uwf_error *err)
{
	if (!err)
		return;
	uwf_strings_add_copy(&reading->report->problems, err->message);
	reading->observer->problem(err);
}

static bool has_met(const struct uwf_history *campaign, const char *signature)
{
	return UWF_FIND(item, campaign->sightings, campaign->sighting_count,
			strcmp(item->signature, signature) == 0);
}

/** A case does not know a plug-in's path or --library, but the last campaign to meet it does. */
static struct uwf_target_spec guess_spec(const struct uwf_report *report,
					 const struct uwf_finding *finding)
{
	const struct uwf_report_target *target = uwf_report_find_target(report, finding->target);
	struct uwf_target_spec spec = uwf_target_spec_for(NULL, finding);
	if ((finding->bundled && uwf_bundled_target_find(finding->target)) ||
	    uwf_target_runs_recorded_code(finding->target))
		spec.name = finding->target;
	for (size_t i = 0; target && i < target->campaign_count; i++) {
		const struct uwf_history *campaign = &target->campaigns[i];
		if (!has_met(campaign, finding->result.signature))
			continue;
		spec.name = campaign->target_argument ? campaign->target_argument : spec.name;
		spec.library = campaign->library;
		spec.allowed_calls = campaign->allowed_calls;
	}
	return spec;
}

static bool is_copy(struct reading *reading, const struct uwf_case *kase)
{
	struct uwf_id id = uwf_case_id(kase);
	UWF_FORMAT(key, "%s%s", uwf_id_format(&id).text, kase->finding->result.signature);
	struct uwf_id hash = uwf_digest(key, strlen(key));
	return !uwf_id_set_note(&reading->seen, &hash);
}

static struct uwf_error *read_finding(struct reading *reading, const char *path)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_case_load(path, &kase));
	const struct uwf_finding *finding = kase->finding;
	if (!finding || !uwf_verdict_is_failure(finding->result.verdict))
		return uwf_error_hint(uwf_error_create("%s is a case, but not a finding", path),
				      "'unwindfuzz replay -t TARGET --html FILE' runs cases and "
				      "reports on them.");
	if (is_copy(reading, kase))
		return NULL;
	struct uwf_target_spec spec = guess_spec(reading->report, finding);
	UWF_AUTO(uwf_freep) char *command = uwf_report_command(kase, path, NULL, &spec);
	const struct uwf_known_entry *entry =
		uwf_known_find_failure(reading->known, &finding->result);
	uwf_report_add_finding(reading->report,
			       &(struct uwf_report_input){kase, &finding->result, finding->target,
							  finding->build_id, path, command,
							  entry ? entry->reason : NULL});
	return NULL;
}

static struct uwf_error *read_history(struct uwf_report *report, const char *path)
{
	struct uwf_history history;
	UWF_TRY(uwf_history_load(path, &history));
	uwf_report_add_campaign(report, &history);
	return NULL;
}

/** Also below @folder, where a CI system puts the artifact of each shard. */
static struct uwf_error *list_histories(const char *folder, struct uwf_strings *paths)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings entries = {0};
	UWF_TRY(uwf_history_list(folder, paths));
	UWF_TRY(uwf_folder_list(folder, "", &entries));
	struct stat status;
	for (size_t i = 0; i < entries.count; i++)
		if (lstat(entries.items[i], &status) == 0 && S_ISDIR(status.st_mode))
			UWF_TRY(list_histories(entries.items[i], paths));
	return NULL;
}

/** Reads the histories under @operand, and appends the paths of its cases to @cases. */
static struct uwf_error *scan(const struct reading *reading, const char *operand,
			      struct uwf_strings *cases)
{
	if (!uwf_path_is_folder(operand)) {
		uwf_strings_add_copy(cases, operand);
		return NULL;
	}
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings histories = {0};
	UWF_AUTO(uwf_freep) char *folder = uwf_alloc_string(operand);
	for (size_t length = strlen(folder); length > 1 && folder[length - 1] == '/';)
		folder[--length] = '\0';
	size_t count_before = cases->count;
	UWF_TRY(uwf_folder_list_below(folder, ".uwf", cases));
	UWF_TRY(list_histories(folder, &histories));
	for (size_t i = 0; i < histories.count; i++)
		note_problem(reading, read_history(reading->report, histories.items[i]));
	if (histories.count || cases->count > count_before)
		return NULL;
	return uwf_error_hint(uwf_error_create("%s holds no findings and no campaign", operand),
			      "Name the folder that 'unwindfuzz fuzz -o' wrote, with its .campaign "
			      "folder.");
}

static void check_tested(const struct reading *reading, const struct uwf_report_target *target)
{
	const struct uwf_report *report = reading->report;
	if (!uwf_report_was_fuzzed(target) &&
	    !uwf_report_tally(report, target->name, UWF_VERDICT_COUNT).first)
		note_problem(
			reading,
			uwf_error_hint(uwf_error_create("nothing was tested in the campaigns on %s",
							target->name),
				       "'unwindfuzz fuzz' said why, and 'unwindfuzz replay' says "
				       "what each case lacks."));
}

static struct uwf_error *read_all(struct reading *reading, const struct uwf_strings *operands)
{
	struct uwf_report *report = reading->report;
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings cases = {0};
	for (size_t i = 0; i < operands->count; i++)
		note_problem(reading, scan(reading, operands->items[i], &cases));
	uwf_report_sort(report);
	for (size_t i = 0; i < cases.count; i++) {
		if (reading->observer->interrupted())
			return uwf_error_create("interrupted");
		note_problem(reading, read_finding(reading, cases.items[i]));
		reading->observer->progress("findings", i + 1, cases.count);
	}
	UWF_EACH(target, report->targets, report->target_count)
		check_tested(reading, target);
	return NULL;
}

struct uwf_error *uwf_report_read(struct uwf_report *report, const struct uwf_strings *paths,
				  const struct uwf_known *known,
				  const struct uwf_observer *observer)
{
	struct reading reading = {report, known, observer, {0}};
	struct uwf_error *err = read_all(&reading, paths);
	uwf_id_set_clear(&reading.seen, free);
	return err;
}
