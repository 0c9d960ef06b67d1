#include "report/collect.h"

#include "core/cause/rank.h"
#include "corpus/digest.h"
#include "report/describe/cause.h"
#include "report/html/page.h"
#include "report/words.h"

#include <stdlib.h>
#include <string.h>

static struct uwf_report_target *take_target(struct uwf_report *report, const char *name)
{
	const struct uwf_report_target *found = uwf_report_find_target(report, name);
	if (found)
		return &report->targets[found - report->targets];
	struct uwf_report_target *target = UWF_APPEND(report->targets, report->target_count);
	target->name = uwf_alloc_string(name);
	return target;
}

static char *name_case(const struct uwf_report_input *input)
{
	return uwf_alloc_string(input->path ? input->path : uwf_case_short_id(input->kase).text);
}

static void take_case(struct uwf_report_finding *finding, const struct uwf_report_input *input)
{
	const struct uwf_case *kase = input->kase;
	const struct uwf_result *result = input->result;
	uwf_report_finding_clear_case(finding);
	finding->grade = uwf_edits_grade(&kase->edits);
	finding->rank = uwf_case_rank(kase);
	finding->title = uwf_describe_title(input->target, result);
	finding->cause = uwf_cause_clone(&result->cause);
	finding->name = name_case(input);
	finding->has_file = input->path;
	finding->build_id = uwf_alloc_string(input->build_id);
	finding->outcome = uwf_words_outcome(kase, result);
	finding->command = uwf_alloc_string(input->command);
	for (size_t i = 0; i < kase->edits.count; i++)
		uwf_strings_add(&finding->edits, uwf_words_edit_line(kase, i));
	UWF_EACH(site, result->sites, result->site_count)
		*UWF_APPEND(finding->sites, finding->site_count) = (struct uwf_site){
			.module = uwf_alloc_string(site->module),
			.symbol = uwf_alloc_string(site->symbol),
			.offset = site->offset,
			.function_offset = site->function_offset,
		};
	uwf_strings_add_lines(&finding->sanitizer_lines, result->report);
}

static struct uwf_report_finding *add_finding(struct uwf_report *report,
					      const struct uwf_report_input *input)
{
	const char *signature = input->result->signature, *id = input->result->cause.id;
	UWF_FORMAT(key, "%s%s%s", signature, id ? " " : "", id ? id : "");
	struct uwf_id hash = uwf_digest(key, strlen(key));
	struct uwf_report_finding *finding = uwf_id_set_find(&report->findings_by_hash, &hash);
	if (!finding) {
		finding = uwf_alloc(1, sizeof(*finding));
		finding->hash = hash;
		finding->signature = uwf_alloc_string(signature);
		finding->target = uwf_alloc_string(take_target(report, input->target)->name);
		finding->verdict = input->result->verdict;
		if (input->known_reason)
			finding->known_reason = uwf_alloc_string(input->known_reason);
		uwf_id_set_add(&report->findings_by_hash, finding);
		*UWF_APPEND(report->findings, report->finding_count) = finding;
	}
	if (finding->case_count++ && uwf_case_rank(input->kase) >= finding->rank)
		return finding;
	take_case(finding, input);
	if (report->has_page)
		uwf_html_put_case(&finding->html, input->kase, input->result, finding);
	return finding;
}

void uwf_report_add_finding(struct uwf_report *report, const struct uwf_report_input *input)
{
	add_finding(report, input);
}

void uwf_report_add_run(struct uwf_report *report, const struct uwf_report_input *input)
{
	struct uwf_report_run run = {.name = name_case(input), .verdict = input->result->verdict};
	if (run.verdict != UWF_VERDICT_OK) {
		run.outcome = uwf_words_outcome(input->kase, input->result);
		run.command = uwf_alloc_string(input->command);
	}
	if (uwf_verdict_is_failure(run.verdict))
		run.finding = add_finding(report, input);
	struct uwf_report_target *target = take_target(report, input->target);
	*UWF_APPEND(target->runs, target->run_count) = run;
	target->case_count++;
	uwf_tested_note(&target->tested, input->kase->snapshot, input->result);
	target->incomplete_count += run.verdict == UWF_VERDICT_INCOMPLETE;
}

void uwf_report_add_campaign(struct uwf_report *report, struct uwf_history *history)
{
	struct uwf_report_target *target = take_target(report, history->target);
	struct uwf_history *slot = NULL;
	UWF_EACH(campaign, target->campaigns, target->campaign_count)
		if (strcmp(campaign->name, history->name) == 0)
			slot = campaign;
	if (slot && uwf_history_last(slot)->seconds >= uwf_history_last(history)->seconds) {
		uwf_history_deinit(history);
		return;
	}
	if (slot) {
		target->case_count -= uwf_history_last(slot)->execs;
		target->incomplete_count -= slot->verdict_counts[UWF_VERDICT_INCOMPLETE];
		uwf_history_deinit(slot);
	} else {
		slot = UWF_APPEND(target->campaigns, target->campaign_count);
	}
	*slot = *history;
	*history = (struct uwf_history){0};
	target->case_count += uwf_history_last(slot)->execs;
	target->incomplete_count += slot->verdict_counts[UWF_VERDICT_INCOMPLETE];
}

void uwf_report_add_sweep(struct uwf_report *report, const char *target_name, uint64_t count)
{
	if (!count)
		return;
	struct uwf_report_target *target = take_target(report, target_name);
	*UWF_APPEND(target->runs, target->run_count) =
		(struct uwf_report_run){.name = uwf_alloc_string("sweep")};
	target->case_count = uwf_max(target->case_count, count);
}

void uwf_report_add_stale(struct uwf_report *report, const struct uwf_known *known)
{
	struct uwf_strings *stale = &report->stale_signatures;
	for (size_t i = 0; i < known->count; i++)
		if (uwf_known_is_stale(&known->items[i]))
			uwf_strings_add_copy(stale, known->items[i].signature);
}
