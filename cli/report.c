#include "cli/cases.h"
#include "cli/console.h"
#include "cli/report/command.h"
#include "cli/report/output.h"
#include "cli/report/words.h"
#include "core/text.h"
#include "corpus/case_file.h"
#include "corpus/digest.h"
#include "fuzz/known.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct options {
	struct uwf_report_options reports;
	const char *output, *known;
	uint64_t format;
};

struct reading {
	struct uwf_report report;
	struct uwf_known known;
	/** Of each case with its signature, since folders may hold copies. */
	struct uwf_id_set seen;
};

static void reading_deinit(struct reading *reading)
{
	uwf_report_deinit(&reading->report);
	uwf_known_deinit(&reading->known);
	uwf_id_set_clear(&reading->seen, free);
}

/** The rest goes on, and the report says what it lacks. */
static void note_problem(struct uwf_report *report, struct uwf_error *err)
{
	if (!err)
		return;
	*UWF_APPEND(report->problems.items, report->problems.count) =
		uwf_alloc_string(err->message);
	uwf_console.problem(err);
}

static bool has_met(const struct uwf_history *campaign, const char *signature)
{
	for (size_t i = 0; i < campaign->sighting_count; i++)
		if (strcmp(campaign->sightings[i].signature, signature) == 0)
			return true;
	return false;
}

/** A case does not know a plug-in's path or --library, but the last campaign to meet it does. */
static struct uwf_target_spec guess_spec(const struct uwf_report *report,
					 const struct uwf_finding *finding)
{
	const struct uwf_report_target *target = uwf_report_find_target(report, finding->target);
	struct uwf_target_options options = {0};
	if ((finding->bundled && uwf_bundled_target_find(finding->target)) ||
	    uwf_report_runs_in_place(finding->target))
		options.name = finding->target;
	for (size_t i = 0; target && i < target->campaign_count; i++) {
		const struct uwf_history *campaign = &target->campaigns[i];
		if (has_met(campaign, finding->result.signature))
			options = (struct uwf_target_options){
				.name = campaign->target_argument ? campaign->target_argument
								  : options.name,
				.library = campaign->library,
				.allowed = campaign->allowed_calls};
	}
	return uwf_target_options_spec_for(&options, NULL, finding);
}

static bool is_copy(struct reading *reading, const struct uwf_case *kase)
{
	struct uwf_id id = uwf_case_id(kase);
	UWF_AUTO(uwf_freep)
	char *key =
		uwf_alloc_format("%s%s", uwf_id_format(&id).text, kase->finding->result.signature);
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
	struct uwf_target_spec spec = guess_spec(&reading->report, finding);
	UWF_AUTO(uwf_freep) char *command = uwf_report_command(kase, path, NULL, &spec);
	const struct uwf_known_entry *entry =
		uwf_known_find(&reading->known, finding->result.signature);
	uwf_report_add_finding(&reading->report,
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
static struct uwf_error *scan(struct uwf_report *report, const char *operand,
			      struct uwf_strings *cases)
{
	if (!uwf_path_is_folder(operand)) {
		*UWF_APPEND(cases->items, cases->count) = uwf_alloc_string(operand);
		return NULL;
	}
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings histories = {0};
	UWF_AUTO(uwf_freep) char *folder = uwf_alloc_string(operand);
	for (size_t length = strlen(folder); length > 1 && folder[length - 1] == '/';)
		folder[--length] = '\0';
	size_t count_before = cases->count;
	UWF_TRY(uwf_cases_list_folder(folder, cases));
	UWF_TRY(list_histories(folder, &histories));
	for (size_t i = 0; i < histories.count; i++)
		note_problem(report, read_history(report, histories.items[i]));
	if (histories.count || cases->count > count_before)
		return NULL;
	return uwf_error_hint(uwf_error_create("%s holds no findings and no campaign", operand),
			      "Name the folder that 'unwindfuzz fuzz -o' wrote, with its .campaign "
			      "folder.");
}

static void check_tested(struct uwf_report *report, const struct uwf_report_target *target)
{
	if (!uwf_report_was_fuzzed(target) &&
	    !uwf_report_tally(report, target->name, UWF_VERDICT_COUNT).first)
		note_problem(
			report,
			uwf_error_hint(uwf_error_create("nothing was tested in the campaigns on %s",
							target->name),
				       "'unwindfuzz replay' says what each case lacks."));
}

static struct uwf_error *read_all(struct reading *reading, const struct uwf_words *operands)
{
	struct uwf_report *report = &reading->report;
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings cases = {0};
	for (size_t i = 0; i < operands->count; i++)
		note_problem(report, scan(report, operands->items[i], &cases));
	uwf_report_sort(report);
	for (size_t i = 0; i < cases.count; i++) {
		if (uwf_console.interrupted())
			return uwf_error_create("interrupted");
		note_problem(report, read_finding(reading, cases.items[i]));
		uwf_console.progress("findings", i + 1, cases.count);
	}
	for (size_t i = 0; i < report->target_count; i++)
		check_tested(report, &report->targets[i]);
	return NULL;
}

static void print_json(const struct uwf_report *report, const struct uwf_report_options *outputs)
{
	struct uwf_report_tally tally = uwf_report_tally(report, NULL, UWF_VERDICT_COUNT);
	json_t *files = json_object();
	for (enum uwf_report_format format = 0; format < UWF_REPORT_FORMAT_COUNT; format++)
		if (outputs->paths[format])
			json_object_set_new(files, uwf_report_format_name(format),
					    uwf_json_text(outputs->paths[format]));
	uwf_print_json(json_pack(
		"{so sI sI sI}", "files", files, "findings", (json_int_t)report->finding_count,
		"new", (json_int_t)tally.new_count, "known", (json_int_t)tally.known_count));
}

static struct uwf_error *choose_outputs(const struct options *options,
					struct uwf_report_options *outputs)
{
	*outputs = options->reports;
	if (!options->output)
		return uwf_report_is_wanted(outputs) && !options->format
			       ? NULL
			       : uwf_usage_error(&uwf_verb_report, "-o FILE is missing");
	enum uwf_report_format format = options->format
						? (enum uwf_report_format)(options->format - 1)
						: uwf_report_format_of(options->output);
	if (outputs->paths[format])
		return uwf_usage_error(&uwf_verb_report, "-o and --%s ask for the same format",
				       uwf_report_format_name(format));
	outputs->paths[format] = options->output;
	return NULL;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct uwf_report_options outputs;
	UWF_AUTO(reading_deinit) struct reading reading = {0};
	UWF_TRY(choose_outputs(options, &outputs));
	UWF_TRY(uwf_report_begin(&reading.report, &outputs, cli));
	struct uwf_error *err =
		options->known ? uwf_known_load(options->known, &reading.known) : NULL;
	if (!err)
		err = read_all(&reading, &cli->operands);
	UWF_TRY(uwf_report_end(&reading.report, &outputs, &reading.known, err));
	UWF_AUTO(uwf_freep) char *headline = uwf_words_headline(&reading.report);
	uwf_console.notice("%s", headline);
	if (cli->json)
		print_json(&reading.report, &outputs);
	return NULL;
}

static const struct uwf_option options[] = {
	{"output", 'o', UWF_OPTION_TEXT, offsetof(struct options, output), "FILE",
	 "where the report goes; - is standard output", 0},
	{"format", 0, UWF_OPTION_CHOICE, offsetof(struct options, format),
	 "html|junit|sarif|markdown", "its format (default: by its ending, else html)", 0},
	UWF_REPORT_OPTIONS(struct options),
	{"known", 0, UWF_OPTION_TEXT, offsetof(struct options, known), "FILE",
	 "show the signatures that it lists as known", 0},
	{0},
};

const struct uwf_verb uwf_verb_report = {
	.name = "report",
	.usage = "[OPTIONS] (DIR | FILE.uwf)... -o FILE",
	.summary = "Write one page on the findings of campaigns, or JUnit XML, SARIF or Markdown",
	.example = "report found -o report.html",
	.options = options,
	.options_size = sizeof(struct options),
	.min_operands = 1,
	.max_operands = SIZE_MAX,
	.run = run,
};
