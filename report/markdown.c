#include "report/describe/cause.h"
#include "report/formats.h"
#include "report/html/curve.h"
#include "report/plain.h"
#include "report/words.h"

// GitHub drops a step's summary above 1 MiB. There are six lists that can grow.
enum { LIST_MAX_SIZE = 165 << 10 };

/** Keeps a list within its share of the file, and says what did not fit. */
struct list {
	struct uwf_bytes *out;
	size_t start_off, kept_off, dropped_count;
};

static struct list list_begin(struct uwf_bytes *out)
{
	return (struct list){out, out->size, out->size, 0};
}

static void list_end_item(struct list *list)
{
	if (list->out->size - list->start_off > LIST_MAX_SIZE) {
		list->out->size = list->kept_off;
		list->dropped_count++;
	}
	list->kept_off = list->out->size;
}

static void list_end(const struct list *list)
{
	if (list->dropped_count)
		uwf_bytes_printf(list->out,
				 "\n%zu more did not fit here. The HTML report has all.\n",
				 list->dropped_count);
}

static void put_bullets(struct uwf_bytes *out, const char *lead, const struct uwf_strings *lines)
{
	if (lines->count)
		uwf_bytes_printf(out, "\n%s\n\n", lead);
	struct list list = list_begin(out);
	for (size_t i = 0; i < lines->count; i++) {
		uwf_bytes_printf(out, "- ");
		uwf_plain_put_code_span(out, lines->items[i]);
		uwf_bytes_printf(out, "\n");
		list_end_item(&list);
	}
	list_end(&list);
}

static void put_cell(struct uwf_bytes *out, const char *text)
{
	uwf_bytes_printf(out, " ");
	uwf_plain_put_table_code_span(out, text);
	uwf_bytes_printf(out, " |");
}

static void put_findings(struct uwf_bytes *out, const struct uwf_report *report)
{
	if (report->finding_count)
		uwf_bytes_printf(out,
				 "\n| Status | Verdict | Grade | Finding | What happened, or why "
				 "it is known |\n|---|---|---|---|---|\n");
	struct list list = list_begin(out);
	for (size_t i = 0; i < report->finding_count; i++) {
		const struct uwf_report_finding *finding = report->findings[i];
		uwf_bytes_printf(
			out, "| %s | %s | %s |", finding->known_reason ? "known" : "**new**",
			uwf_verdict_name(finding->verdict), uwf_grade_name(finding->grade));
		put_cell(out, finding->title);
		put_cell(out, finding->known_reason ? finding->known_reason : finding->outcome);
		uwf_bytes_printf(out, "\n");
		list_end_item(&list);
	}
	list_end(&list);
}

static void put_target(struct uwf_bytes *out, const struct uwf_report *report,
		       const struct uwf_report_target *target)
{
	uwf_bytes_printf(out, "|");
	put_cell(out, target->name);
	for (enum uwf_verdict verdict = UWF_VERDICT_CRASH; verdict < UWF_VERDICT_COUNT; verdict++)
		uwf_bytes_printf(
			out, " %s |",
			uwf_words_tally(uwf_report_tally(report, target->name, verdict)).text);
	if (target->run_count || target->campaign_count)
		uwf_markup(out, " %s | %s |", uwf_words_count(target->case_count).text,
			   uwf_words_share(target->incomplete_count, target->case_count).text);
	else
		uwf_bytes_printf(out, " | |");
	uwf_bytes_printf(out, " %s |",
			 target->campaign_count ? uwf_words_duration(uwf_curve_seconds(target)).text
						: "");
	for (size_t i = 0; i < UWF_TESTED_COLUMN_COUNT; i++)
		uwf_bytes_printf(out, " %s |", uwf_words_tested_cell(report, target, i).text);
	uwf_bytes_printf(out, "\n");
}

static void put_targets(struct uwf_bytes *out, const struct uwf_report *report)
{
	if (!report->target_count)
		return;
	uwf_bytes_printf(out, "\n| Target |");
	for (enum uwf_verdict verdict = UWF_VERDICT_CRASH; verdict < UWF_VERDICT_COUNT; verdict++)
		uwf_bytes_printf(out, " %s |", uwf_verdict_name(verdict));
	uwf_bytes_printf(out, " Cases | Incomplete | Fuzzed for |");
	for (size_t i = 0; i < UWF_TESTED_COLUMN_COUNT; i++)
		uwf_bytes_printf(out, " %s |", uwf_words_tested_headings[i]);
	uwf_bytes_printf(out, "\n|---|");
	for (enum uwf_verdict verdict = UWF_VERDICT_CRASH; verdict < UWF_VERDICT_COUNT; verdict++)
		uwf_bytes_printf(out, "--:|");
	uwf_bytes_printf(out, "--:|--:|--:|--:|--:|--:|\n");
	struct list list = list_begin(out);
	UWF_EACH(target, report->targets, report->target_count) {
		put_target(out, report, target);
		list_end_item(&list);
	}
	list_end(&list);
}

static void put_reached(struct uwf_bytes *out, const struct uwf_report *report)
{
	struct list list = list_begin(out);
	UWF_EACH(target, report->targets, report->target_count) {
		UWF_AUTO(uwf_reached_deinit)
		struct uwf_reached reached = uwf_report_reached(target);
		UWF_EACH(module, reached.modules, reached.module_count) {
			UWF_AUTO(uwf_freep) char *counts = uwf_reached_describe(module);
			if (out->size == list.start_off)
				uwf_bytes_printf(
					out,
					"\n| Target | Module | Code reached |\n|---|---|---|\n");
			uwf_bytes_printf(out, "|");
			put_cell(out, target->name);
			put_cell(out, module->name);
			uwf_bytes_printf(out, " %s |\n", counts);
			list_end_item(&list);
		}
	}
	list_end(&list);
}

static void put_details(struct uwf_bytes *out, const struct uwf_report_finding *finding)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings lines = {0};
	if (finding->cause.id)
		UWF_STRINGS_PRINTF(&lines, "signature %s", finding->signature);
	uwf_describe_cause(&finding->cause, &lines);
	uwf_words_details(finding, &lines);
	uwf_markup(out, "\n<details><summary><code>%s</code></summary>\n\n", finding->title);
	uwf_plain_put_code_line(out, finding->outcome);
	for (size_t i = 0; i < lines.count; i++)
		uwf_plain_put_code_line(out, lines.items[i]);
	uwf_bytes_printf(out, "\nTo repeat it:\n\n");
	uwf_plain_put_code_line(out, finding->command);
	uwf_bytes_printf(out, "\n</details>\n");
}

void uwf_report_put_markdown(struct uwf_bytes *out, const struct uwf_report *report)
{
	UWF_AUTO(uwf_freep) char *headline = uwf_words_headline(report);
	uwf_bytes_printf(out, "## unwindfuzz: %s\n", headline);
	UWF_AUTO(uwf_freep) char *caveat = uwf_words_caveat(report);
	if (caveat)
		uwf_bytes_printf(out, "\n%s\n", caveat);
	put_bullets(out, "The job could not be done in full:", &report->problems);
	put_findings(out, report);
	put_bullets(out,
		    "Listed as known, but nothing failed that way:", &report->stale_signatures);
	put_targets(out, report);
	put_reached(out, report);
	struct list list = list_begin(out);
	for (size_t i = 0; i < report->finding_count && !report->findings[i]->known_reason; i++) {
		put_details(out, report->findings[i]);
		list_end_item(&list);
	}
	list_end(&list);
}
