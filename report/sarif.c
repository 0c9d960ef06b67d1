#include "base/text.h"
#include "corpus/digest.h"
#include "fuzz/output/tested_json.h"
#include "report/describe/cause.h"
#include "report/describe/text.h"
#include "report/formats.h"
#include "report/plain.h"
#include "report/words.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCHEMA                                                                \
	"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/" \
	"sarif-schema-2.1.0.json"
#define FIRST_RULE UWF_VERDICT_CRASH

static json_t *plain_json(const char *text)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes plain = {0};
	return json_string(uwf_text_escape(text, &plain));
}

static json_t *message_json(const char *text)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes message = {0};
	uwf_plain_put_sarif(&message, text);
	return json_pack("{ss}", "text", uwf_bytes_text(&message));
}

static json_t *rules_json(void)
{
	json_t *rules = json_array();
	for (enum uwf_verdict verdict = FIRST_RULE; verdict < UWF_VERDICT_COUNT; verdict++) {
		const char *sentence = uwf_words_verdict(verdict);
		json_array_append_new(
			rules,
			json_pack("{ss so so so s{ss}}", "id", uwf_verdict_name(verdict),
				  "shortDescription", message_json(sentence), "fullDescription",
				  message_json(sentence), "help",
				  message_json(
					  "Run the command in the message to repeat the failure. "
					  "'unwindfuzz show' explains the case, and 'unwindfuzz "
					  "minimize' shrinks it."),
				  "defaultConfiguration", "level", "error"));
	}
	return rules;
}

/** Code hosts match a relative URI against the repository, whose root a job runs in. */
static json_t *artifact_json(const char *path)
{
	UWF_AUTO(uwf_freep) char *here = getcwd(NULL, 0);
	if (here && uwf_text_starts(path, here) && path[strlen(here)] == '/')
		path += strlen(here) + strspn(path + strlen(here), "/");
	while (uwf_text_starts(path, "./"))
		path += 1 + strspn(path + 1, "/");
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes uri = {0};
	uwf_bytes_printf(&uri, "%s", *path == '/' ? "file://" : "");
	uwf_plain_put_uri(&uri, path);
	return json_pack("{ss}", "uri", uwf_bytes_text(&uri));
}

static json_t *function_json(const struct uwf_site *site)
{
	UWF_AUTO(uwf_freep) char *where = uwf_describe_site(site);
	return json_pack("[{so so ss}]", "name", plain_json(*site->symbol ? site->symbol : where),
			 "fullyQualifiedName", plain_json(where), "kind", "function");
}

static json_t *line_json(const char *path, int line)
{
	return json_pack("{s{so s{si}}}", "physicalLocation", "artifactLocation",
			 artifact_json(path), "region", "startLine", line);
}

/** NULL unless the cause has a file and a line. */
static json_t *source_json(const struct uwf_cause *cause)
{
	const char *colon = cause->source ? strrchr(cause->source, ':') : NULL;
	uint64_t line;
	if (!colon || colon == cause->source || !uwf_number_parse(colon + 1, &line) || !line ||
	    line > INT32_MAX)
		return NULL;
	UWF_FORMAT(path, "%.*s", (int)(colon - cause->source), cause->source);
	return line_json(path, (int)line);
}

/** GitHub takes no result without a file and a line, and a stripped library has neither. */
static json_t *location_json(const struct uwf_report_finding *finding)
{
	const struct uwf_cause *cause = &finding->cause;
	json_t *location = source_json(cause);
	if (!location)
		location = line_json(finding->name, 1);
	if (cause->module && (cause->range.size || cause->symbol))
		json_object_set_new(location, "logicalLocations",
				    function_json(&(struct uwf_site){
					    .module = cause->module,
					    .symbol = cause->symbol ? cause->symbol : "",
					    .offset = cause->range.size ? cause->range.start
									: cause->function_offset,
					    .function_offset = cause->function_offset}));
	else if (finding->site_count)
		json_object_set_new(location, "logicalLocations", function_json(finding->sites));
	return location;
}

static json_t *stack_json(const struct uwf_report_finding *finding)
{
	json_t *frames = json_array();
	UWF_EACH(site, finding->sites, finding->site_count)
		json_array_append_new(frames, json_pack("{so s{so}}", "module",
							plain_json(site->module), "location",
							"logicalLocations", function_json(site)));
	return json_pack("[{so so}]", "message", message_json("The target's own call stack."),
			 "frames", frames);
}

static json_t *result_message_json(const struct uwf_report_finding *finding)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings lines = {0};
	if (finding->cause.id)
		uwf_strings_add_copy(&lines, finding->title);
	UWF_STRINGS_PRINTF(&lines, "%s: %s", finding->signature, finding->outcome);
	uwf_describe_cause(&finding->cause, &lines);
	uwf_words_details(finding, &lines);
	UWF_STRINGS_PRINTF(&lines, "To repeat it: %s", finding->command);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	for (size_t i = 0; i < lines.count; i++) {
		uwf_bytes_printf(&text, "%s", i ? "\n" : "");
		uwf_plain_put_sarif(&text, lines.items[i]);
	}
	return json_pack("{ss}", "text", uwf_bytes_text(&text));
}

/** GitHub reads only the last, and would take two causes that shared it for one alert. */
static json_t *fingerprints_json(const struct uwf_report_finding *finding)
{
	struct uwf_id hash = uwf_digest(finding->signature, strlen(finding->signature));
	return json_pack("{ss so* ss}", "signature/v1", uwf_id_format(&hash).text, "cause/v1",
			 finding->cause.id ? plain_json(finding->cause.id) : NULL,
			 "primaryLocationLineHash", uwf_id_format(&finding->hash).text);
}

static json_t *result_json(const struct uwf_report_finding *finding)
{
	json_t *result = json_pack(
		"{ss si ss so s[o] so sI so s{so so ss so so so}}", "ruleId",
		uwf_verdict_name(finding->verdict), "ruleIndex",
		(int)(finding->verdict - FIRST_RULE), "level",
		finding->grade == UWF_GRADE_CORRUPT ? "warning" : "error", "message",
		result_message_json(finding), "locations", location_json(finding),
		"partialFingerprints", fingerprints_json(finding), "occurrenceCount",
		(json_int_t)finding->case_count, "suppressions", json_array(), "properties",
		"signature", plain_json(finding->signature), "target", plain_json(finding->target),
		"grade", uwf_grade_name(finding->grade), "buildId", plain_json(finding->build_id),
		"command", plain_json(finding->command), "cause",
		uwf_describe_cause_json(&finding->cause));
	if (finding->site_count)
		json_object_set_new(result, "stacks", stack_json(finding));
	return result;
}

/** GitHub opens an alert for every result, even a suppressed one, so this is a notification. */
static json_t *known_json(const struct uwf_report_finding *finding)
{
	UWF_FORMAT(text, "%s is known: %s%s%s", finding->signature, finding->known_reason,
		   finding->cause.id ? ". " : "", finding->cause.id ? finding->title : "");
	return json_pack("{ss so}", "level", "note", "message", message_json(text));
}

static json_t *invocation_json(const struct uwf_report *report)
{
	json_t *notices = json_array();
	for (size_t i = 0; i < report->problems.count; i++)
		json_array_append_new(notices, json_pack("{ss so}", "level", "error", "message",
							 message_json(report->problems.items[i])));
	for (size_t i = 0; i < report->stale_signatures.count; i++) {
		UWF_FORMAT(text, "%s is listed as known, and nothing failed that way.",
			   report->stale_signatures.items[i]);
		json_array_append_new(notices, json_pack("{ss so}", "level", "note", "message",
							 message_json(text)));
	}
	for (size_t i = 0; i < report->finding_count; i++)
		if (report->findings[i]->known_reason)
			json_array_append_new(notices, known_json(report->findings[i]));
	struct uwf_tested tested = uwf_report_tested(report, NULL);
	return json_pack("{sb so so}", "executionSuccessful", !report->problems.count,
			 "toolExecutionNotifications", notices, "properties",
			 uwf_tested_put_json(&tested, json_object()));
}

void uwf_report_put_sarif(struct uwf_bytes *out, const struct uwf_report *report)
{
	json_t *results = json_array();
	for (size_t i = 0; i < report->finding_count; i++)
		if (!report->findings[i]->known_reason)
			json_array_append_new(results, result_json(report->findings[i]));
	json_auto_t *log = json_pack("{ss ss s[{s{s{ss ss so}} s[o] so}]}", "$schema", SCHEMA,
				     "version", "2.1.0", "runs", "tool", "driver", "name",
				     "unwindfuzz", "version", UWF_VERSION, "rules", rules_json(),
				     "invocations", invocation_json(report), "results", results);
	UWF_AUTO(uwf_freep) char *text = json_dumps(log, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	uwf_bytes_printf(out, "%s\n", text);
}
