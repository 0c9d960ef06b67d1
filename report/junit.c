#include "report/describe/cause.h"
#include "report/formats.h"
#include "report/html/curve.h"
#include "report/plain.h"
#include "report/words.h"

#include <inttypes.h>
#include <string.h>

enum state { PASSED, FAILED, SKIPPED, BROKEN, STATE_COUNT };

/** The counts come before the tests in the file. */
struct suite {
	const char *name;
	struct uwf_bytes tests;
	size_t counts[STATE_COUNT];
	double seconds;
	/** May be NULL. */
	const struct uwf_tested *tested;
};

static void suite_deinit(struct suite *suite)
{
	uwf_bytes_deinit(&suite->tests);
}

static void put_counts(struct uwf_bytes *out, const char *element, const struct suite *suite)
{
	const size_t *counts = suite->counts;
	uwf_bytes_printf(out, "<%s", element);
	uwf_markup(out, " name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"",
		   suite->name, counts[PASSED] + counts[FAILED] + counts[SKIPPED] + counts[BROKEN],
		   counts[FAILED], counts[BROKEN], suite->seconds);
}

static void put_tested(struct uwf_bytes *out, const struct uwf_tested *tested)
{
	uwf_markup(out,
		   "  <properties><property name=\"judged\" value=\"%" PRIu64 "\"/>"
		   "<property name=\"unjudged\" value=\"%" PRIu64 "\"/>"
		   "<property name=\"unconfirmed\" value=\"%" PRIu64 "\"/></properties>\n",
		   uwf_tested_judged(tested), uwf_tested_unjudged(tested),
		   tested->unconfirmed_count);
}

static void put_suite(struct suite *all, const struct suite *suite)
{
	if (!suite->tests.size)
		return;
	put_counts(&all->tests, "testsuite", suite);
	uwf_markup(&all->tests, " skipped=\"%zu\">\n", suite->counts[SKIPPED]);
	if (suite->tested)
		put_tested(&all->tests, suite->tested);
	uwf_bytes_put(&all->tests, suite->tests.data, suite->tests.size);
	uwf_markup(&all->tests, "</testsuite>\n");
	for (enum state state = 0; state < STATE_COUNT; state++)
		all->counts[state] += suite->counts[state];
	all->seconds += suite->seconds;
}

/** Leaves the start tag open. */
static void begin_test(struct suite *suite, const char *name, enum state state, double seconds)
{
	suite->counts[state]++;
	suite->seconds += seconds;
	uwf_markup(&suite->tests, "  <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\"",
		   suite->name, name, seconds);
}

static void put_skipped(struct suite *suite, const char *name, const char *kind, const char *reason)
{
	begin_test(suite, name, SKIPPED, 0);
	uwf_markup(&suite->tests, "><skipped message=\"%s: %s\"/></testcase>\n", kind, reason);
}

static void put_failure(struct suite *suite, const char *name, const struct uwf_report_run *run)
{
	const struct uwf_report_finding *finding = run->finding;
	if (finding->known_reason) {
		put_skipped(suite, name, "known", finding->known_reason);
		return;
	}
	struct uwf_bytes *out = &suite->tests;
	bool is_titled = name != run->name || !finding->cause.id;
	begin_test(suite, name, FAILED, 0);
	uwf_markup(out, ">\n    <failure type=\"%s\" message=\"%s\">%s\n%s\n",
		   uwf_verdict_name(run->verdict), is_titled ? run->outcome : finding->title,
		   finding->signature, run->outcome);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings lines = {0};
	if (strcmp(run->name, finding->name) == 0) {
		uwf_describe_cause(&finding->cause, &lines);
		uwf_words_details(finding, &lines);
		uwf_markup(out, "grade %s\n", uwf_grade_name(finding->grade));
	}
	for (size_t i = 0; i < lines.count; i++)
		uwf_markup(out, "%s\n", lines.items[i]);
	uwf_markup(out, "To repeat it: %s</failure>\n  </testcase>\n", run->command);
}

static void put_run(struct suite *suite, const struct uwf_report_run *run)
{
	if (run->finding) {
		put_failure(suite, run->name, run);
	} else if (run->verdict == UWF_VERDICT_INCOMPLETE) {
		put_skipped(suite, run->name, "incomplete", run->outcome);
	} else {
		begin_test(suite, run->name, PASSED, 0);
		uwf_markup(&suite->tests, "/>\n");
	}
}

static void put_campaigns(struct suite *suite, const struct uwf_report_target *target)
{
	if (!uwf_report_was_fuzzed(target)) {
		put_skipped(suite, "campaign", "incomplete", "nothing was tested");
		return;
	}
	begin_test(suite, "campaign", PASSED, uwf_curve_seconds(target));
	uwf_markup(&suite->tests, "><system-out>%s cases, %s of them incomplete</system-out>",
		   uwf_words_count(target->case_count).text,
		   uwf_words_count(target->incomplete_count).text);
	uwf_markup(&suite->tests, "</testcase>\n");
}

/** Titles alone may be the same, and CI systems tell tests apart by name. */
static char *name_finding(const struct uwf_report_finding *finding)
{
	return finding->cause.id ? uwf_alloc_format("%s [%s %s]", finding->title,
						    finding->signature, finding->cause.id)
				 : uwf_alloc_string(finding->signature);
}

/** A replay's tests are its cases. Otherwise they are findings, which outlive any one file. */
static void put_target(struct suite *all, const struct uwf_report *report,
		       const struct uwf_report_target *target)
{
	struct uwf_tested tested = uwf_report_tested(report, target);
	UWF_AUTO(suite_deinit)
	struct suite suite = {.name = target->name, .tested = target->case_count ? &tested : NULL};
	UWF_EACH(run, target->runs, target->run_count)
		put_run(&suite, run);
	if (target->campaign_count)
		put_campaigns(&suite, target);
	for (size_t i = 0; !target->run_count && i < report->finding_count; i++) {
		const struct uwf_report_finding *finding = report->findings[i];
		UWF_AUTO(uwf_freep) char *name = name_finding(finding);
		if (strcmp(finding->target, target->name) == 0)
			put_failure(&suite, name,
				    &(struct uwf_report_run){finding->name, finding->verdict,
							     finding->outcome, finding->command,
							     finding});
	}
	put_suite(all, &suite);
}

static void put_job(struct suite *all, const struct uwf_report *report)
{
	UWF_AUTO(suite_deinit) struct suite suite = {.name = "unwindfuzz"};
	if (report->problems.count) {
		begin_test(&suite, "job", BROKEN, 0);
		uwf_markup(&suite.tests, "><error message=\"%s\">", report->problems.items[0]);
		for (size_t i = 0; i < report->problems.count; i++)
			uwf_markup(&suite.tests, "%s\n", report->problems.items[i]);
		uwf_markup(&suite.tests, "</error></testcase>\n");
	}
	for (size_t i = 0; i < report->stale_signatures.count; i++)
		put_skipped(&suite, report->stale_signatures.items[i], "stale",
			    "it is listed as known, and nothing failed that way");
	put_suite(all, &suite);
}

void uwf_report_put_junit(struct uwf_bytes *out, const struct uwf_report *report)
{
	UWF_AUTO(suite_deinit) struct suite all = {.name = "unwindfuzz"};
	put_job(&all, report);
	UWF_EACH(target, report->targets, report->target_count)
		put_target(&all, report, target);
	uwf_markup(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	put_counts(out, "testsuites", &all);
	uwf_markup(out, ">\n");
	uwf_bytes_put(out, all.tests.data, all.tests.size);
	uwf_markup(out, "</testsuites>\n");
}
