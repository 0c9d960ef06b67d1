#include "report/html/page.h"

#include "base/embed.h"
#include "base/text.h"
#include "corpus/digest.h"
#include "report/describe/cause.h"
#include "report/formats.h"
#include "report/html/curve.h"
#include "report/plain.h"
#include "report/words.h"

#include <inttypes.h>
#include <nettle/base64.h>
#include <string.h>

// The Makefile lists these files too, since the compiler cannot know that they are read.
UWF_EMBED(page_style, "report/html/page.css");
UWF_EMBED(page_script, "report/html/page.js");

// More findings than this start closed, so that their list fits a screen or two.
enum { OPEN_MAX = 3, CAMPAIGNS_SHOWN_MAX = 50 };

/** The policy lets nothing load, and no script run but the page's own. */
static void put_head(struct uwf_bytes *out, const char *headline)
{
	struct uwf_id hash = uwf_digest(page_script, strlen(page_script));
	char encoded[BASE64_ENCODE_RAW_LENGTH(UWF_ID_SIZE) + 1] = {0};
	base64_encode_raw(encoded, UWF_ID_SIZE, hash.bytes);
	uwf_markup(out,
		   "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		   "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		   "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
		   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		   "<title>unwindfuzz: %s</title>\n",
		   encoded, headline);
	uwf_bytes_printf(out, "<style>\n%s</style></head>\n", page_style);
}

static void put_scope(struct uwf_bytes *out, const struct uwf_report *report)
{
	uint64_t case_count = 0, campaign_count = 0;
	double latest = 0;
	UWF_EACH(target, report->targets, report->target_count) {
		case_count += target->case_count;
		campaign_count += target->campaign_count;
		if (target->campaign_count &&
		    target->campaigns[target->campaign_count - 1].started > latest)
			latest = target->campaigns[target->campaign_count - 1].started;
	}
	uwf_markup(out, "<p class=\"soft\">%zu target%s", UWF_COUNTED(report->target_count));
	if (case_count)
		uwf_markup(out, " · %s case%s run", uwf_words_count(case_count).text,
			   uwf_plural(case_count));
	if (campaign_count)
		uwf_markup(out, " · %" PRIu64 " campaign%s %s", campaign_count,
			   campaign_count > 1 ? "s, the latest on" : ", on",
			   uwf_words_date(latest).text);
	uwf_markup(out, "</p>");
}

static void put_header(struct uwf_bytes *out, const struct uwf_report *report, const char *headline)
{
	bool is_red = uwf_report_tally(report, NULL, UWF_VERDICT_COUNT).new_count;
	uwf_markup(out, "<header class=\"%s\"><p class=\"brand\">unwindfuzz report</p><h1>%s</h1>",
		   is_red		    ? "red"
		   : report->problems.count ? "amber"
					    : "green",
		   headline);
	put_scope(out, report);
	UWF_AUTO(uwf_freep) char *caveat = uwf_words_caveat(report);
	if (caveat)
		uwf_markup(out, "<p>%s</p>", caveat);
	uwf_markup(out, "</header>\n");
}

static void put_notice(struct uwf_bytes *out, const char *id, const char *lead,
		       const struct uwf_strings *lines)
{
	if (!lines->count)
		return;
	uwf_markup(out, "<aside class=\"card\" id=\"%s\"><b>%s</b><ul>", id, lead);
	for (size_t i = 0; i < lines->count; i++)
		uwf_markup(out, "<li class=\"mono\">%s</li>", lines->items[i]);
	uwf_markup(out, "</ul></aside>\n");
}

static void put_target(struct uwf_bytes *out, const struct uwf_report *report,
		       const struct uwf_report_target *target)
{
	uwf_markup(out, "<tr><th scope=\"row\">%s</th>", target->name);
	for (enum uwf_verdict verdict = UWF_VERDICT_CRASH; verdict < UWF_VERDICT_COUNT; verdict++) {
		struct uwf_report_tally tally = uwf_report_tally(report, target->name, verdict);
		if (tally.first)
			uwf_markup(out, "<td><a class=\"%s\" href=\"#f-%s\">%s</a></td>",
				   tally.new_count ? "new" : "known",
				   uwf_report_finding_key(tally.first).text,
				   uwf_words_tally(tally).text);
		else
			uwf_markup(out, "<td class=\"soft\">0</td>");
	}
	bool ran = target->run_count || target->campaign_count;
	uwf_markup(out, "<td>%s</td><td>%s</td><td>%s</td>",
		   ran ? uwf_words_count(target->case_count).text : "",
		   ran ? uwf_words_share(target->incomplete_count, target->case_count).text : "",
		   target->campaign_count ? uwf_words_duration(uwf_curve_seconds(target)).text
					  : "");
	for (size_t i = 0; i < UWF_TESTED_COLUMN_COUNT; i++)
		uwf_markup(out, "<td>%s</td>", uwf_words_tested_cell(report, target, i).text);
	uwf_markup(out, "</tr>\n");
}

static void put_targets(struct uwf_bytes *out, const struct uwf_report *report)
{
	if (!report->target_count)
		return;
	uwf_markup(out,
		   "<h2>Targets and oracles <small>How many findings each oracle made.</small>"
		   "</h2><div class=\"card scroll\"><table id=\"oracles\"><tr><th>Target</th>");
	for (enum uwf_verdict verdict = UWF_VERDICT_CRASH; verdict < UWF_VERDICT_COUNT; verdict++)
		uwf_markup(out, "<th title=\"%s\">%s</th>", uwf_words_verdict(verdict),
			   uwf_verdict_name(verdict));
	uwf_markup(out, "<th>Cases</th><th title=\"%s\">Incomplete</th><th>Fuzzed for</th>",
		   uwf_words_verdict(UWF_VERDICT_INCOMPLETE));
	for (size_t i = 0; i < UWF_TESTED_COLUMN_COUNT; i++)
		uwf_markup(out, "<th>%s</th>", uwf_words_tested_headings[i]);
	uwf_markup(out, "</tr>\n");
	UWF_EACH(target, report->targets, report->target_count)
		put_target(out, report, target);
	uwf_markup(out, "</table></div>\n");
}

static void put_campaigns(struct uwf_bytes *out, const struct uwf_report_target *target)
{
	size_t count = uwf_min(target->campaign_count, CAMPAIGNS_SHOWN_MAX);
	if (count < target->campaign_count)
		uwf_markup(out,
			   "<tr class=\"gap\"><th>%s</th><td colspan=\"7\">%zu earlier</td></tr>\n",
			   target->name, target->campaign_count - count);
	for (size_t i = target->campaign_count - count; i < target->campaign_count; i++) {
		const struct uwf_history *campaign = &target->campaigns[i];
		const struct uwf_history_sample *last = uwf_history_last(campaign);
		uwf_markup(out,
			   "<tr><th scope=\"row\">%s</th><td>%s</td><td>%" PRIu64 "</td><td>%s</td>"
			   "<td>%s</td><td>%s</td><td>%zu</td><td>%s</td></tr>\n",
			   target->name, uwf_words_date(campaign->started).text, campaign->seed,
			   uwf_words_duration(last->seconds).text,
			   uwf_words_count(last->execs).text, uwf_words_count(last->coverage).text,
			   campaign->sighting_count, uwf_ending_name(campaign->ending));
	}
}

static void put_history(struct uwf_bytes *out, const struct uwf_report *report)
{
	size_t count = 0;
	UWF_EACH(target, report->targets, report->target_count)
		count += target->campaign_count;
	if (!count)
		return;
	uwf_markup(out, "<h2>Over time <small>Time spent fuzzing each target, without the pauses "
			"between campaigns.</small></h2>");
	uwf_html_put_plots(out, report);
	uwf_markup(
		out,
		"<details class=\"card\"><summary>%zu campaign%s</summary><div class=\"scroll\">"
		"<table id=\"campaigns\"><tr><th>Target</th><th>Started</th><th>Seed</th><th>Time"
		"</th><th>Cases</th><th>Coverage</th><th>Findings</th><th>Ending</th></tr>\n",
		UWF_COUNTED(count));
	for (size_t i = 0; i < report->target_count; i++)
		put_campaigns(out, &report->targets[i]);
	uwf_markup(out, "</table></div></details>\n");
}

static void put_cause(struct uwf_bytes *out, const struct uwf_report_finding *finding)
{
	const struct uwf_cause *cause = &finding->cause;
	UWF_AUTO(uwf_freep) char *place = uwf_describe_cause_place(cause);
	uwf_markup(out, "<section class=\"cause whole\">");
	if (cause->id)
		uwf_markup(out, "<h4>Cause</h4><p class=\"sentence\">%s.</p>", cause->text);
	if (place)
		uwf_markup(out, "<p class=\"soft\">At <code>%s</code></p>", place);
	uwf_markup(out, "<p class=\"soft\">Signature <code class=\"signature\">%s</code>",
		   finding->signature);
	if (cause->id)
		uwf_markup(out, " · cause <code>%s</code> · blame <code>%s</code>", cause->id,
			   uwf_blame_name(cause->blame));
	uwf_markup(out, "</p></section>\n");
}

static void put_finding(struct uwf_bytes *out, const struct uwf_report_finding *finding, bool open)
{
	uwf_markup(
		out,
		"<details class=\"card finding\" id=\"f-%s\"%s><summary><b class=\"verdict %s\">%s"
		"</b><span><b class=\"title\">%s</b><span "
		"class=\"outcome\">%s</span></span>",
		uwf_report_finding_key(finding).text, open ? " open" : "",
		finding->known_reason ? "known" : "new", uwf_verdict_name(finding->verdict),
		finding->title, finding->outcome);
	uwf_markup(out, "<span class=\"grade soft\">%s", uwf_grade_name(finding->grade));
	if (finding->case_count > 1)
		uwf_markup(out, " · %s cases", uwf_words_count(finding->case_count).text);
	uwf_markup(out, "</span>");
	if (finding->known_reason)
		uwf_markup(out, "<span class=\"reason\">%s</span>", finding->known_reason);
	uwf_markup(out, "</summary>\n<div class=\"parts\">");
	put_cause(out, finding);
	uwf_markup(
		out,
		"<section class=\"whole\"><h4>To repeat "
		"it</h4><div "
		"class=\"command\"><code>%s</code><button hidden>Copy</button></div></section>\n",
		finding->command);
	uwf_bytes_put(out, finding->html.data, finding->html.size);
	uwf_markup(out, "</div></details>\n");
}

static bool is_same_group(const struct uwf_report_finding *left,
			  const struct uwf_report_finding *right)
{
	return left->known_reason || right->known_reason ? left->known_reason && right->known_reason
							 : left->grade == right->grade;
}

/** Returns the index after the group that starts at @first. */
static size_t put_group(struct uwf_bytes *out, const struct uwf_report *report, size_t first)
{
	const struct uwf_report_finding *lead = report->findings[first];
	size_t end = first;
	while (end < report->finding_count && is_same_group(lead, report->findings[end]))
		end++;
	uwf_markup(out, "<section class=\"group\"><h3>%zu %s <small>%s</small></h3>\n", end - first,
		   lead->known_reason ? "known" : uwf_grade_name(lead->grade),
		   lead->known_reason ? "The known-findings file lists it, so it fails no run."
				      : uwf_words_grade(lead->grade));
	for (size_t i = first; i < end; i++)
		put_finding(out, report->findings[i],
			    report->finding_count <= OPEN_MAX && !lead->known_reason);
	uwf_markup(out, "</section>\n");
	return end;
}

static void put_findings(struct uwf_bytes *out, const struct uwf_report *report)
{
	if (!report->finding_count)
		return;
	uwf_markup(out,
		   "<div class=\"bar\"><h2>Findings</h2><div id=\"tools\" hidden><input "
		   "type=\"search\" placeholder=\"Filter\" aria-label=\"Filter the findings\">"
		   "<button>Open all</button></div></div><p id=\"no-match\" class=\"soft\" hidden>"
		   "No finding matches.</p>\n");
	for (size_t i = 0; i < report->finding_count;)
		i = put_group(out, report, i);
}

void uwf_report_put_html(struct uwf_bytes *out, const struct uwf_report *report)
{
	UWF_AUTO(uwf_freep) char *headline = uwf_words_headline(report);
	put_head(out, headline);
	uwf_markup(out, "<body>");
	put_header(out, report, headline);
	uwf_markup(out, "<main>");
	put_notice(out, "problems", "The job could not be done in full", &report->problems);
	put_notice(out, "stale", "Listed as known, but nothing failed that way",
		   &report->stale_signatures);
	put_targets(out, report);
	put_history(out, report);
	put_findings(out, report);
	uwf_html_put_reached(out, report);
	uwf_markup(out, "</main><footer class=\"soft\">unwindfuzz " UWF_VERSION "</footer>\n");
	uwf_bytes_printf(out, "<script>%s</script></body></html>\n", page_script);
}
