#include "report/model.h"

#include <stdlib.h>
#include <string.h>

void uwf_report_finding_clear_case(struct uwf_report_finding *finding)
{
	UWF_EACH(site, finding->sites, finding->site_count) {
		free(site->module);
		free(site->symbol);
	}
	free(finding->sites);
	free(finding->build_id);
	free(finding->name);
	free(finding->title);
	uwf_cause_deinit(&finding->cause);
	free(finding->outcome);
	free(finding->command);
	uwf_strings_deinit(&finding->edits);
	uwf_strings_deinit(&finding->sanitizer_lines);
	uwf_bytes_deinit(&finding->html);
	*finding = (struct uwf_report_finding){.hash = finding->hash,
					       .signature = finding->signature,
					       .target = finding->target,
					       .verdict = finding->verdict,
					       .known_reason = finding->known_reason,
					       .case_count = finding->case_count};
}

static void finding_destroy(void *item)
{
	struct uwf_report_finding *finding = item;
	uwf_report_finding_clear_case(finding);
	free(finding->signature);
	free(finding->target);
	free(finding->known_reason);
	free(finding);
}

static void target_deinit(struct uwf_report_target *target)
{
	UWF_EACH(run, target->runs, target->run_count) {
		free(run->name);
		free(run->outcome);
		free(run->command);
	}
	UWF_EACH(campaign, target->campaigns, target->campaign_count)
		uwf_history_deinit(campaign);
	free(target->runs);
	free(target->campaigns);
	free(target->name);
}

void uwf_report_deinit(struct uwf_report *report)
{
	UWF_EACH(target, report->targets, report->target_count)
		target_deinit(target);
	free(report->targets);
	uwf_id_set_clear(&report->findings_by_hash, finding_destroy);
	free(report->findings);
	uwf_strings_deinit(&report->problems);
	uwf_strings_deinit(&report->stale_signatures);
}

const struct uwf_report_target *uwf_report_find_target(const struct uwf_report *report,
						       const char *name)
{
	return UWF_FIND(item, report->targets, report->target_count, strcmp(item->name, name) == 0);
}

bool uwf_report_was_fuzzed(const struct uwf_report_target *target)
{
	return UWF_FIND(item, target->campaigns, target->campaign_count,
			(item->verdict_counts[UWF_VERDICT_OK] && !item->tested_nothing) ||
				item->sighting_count);
}

struct uwf_tested uwf_report_tested(const struct uwf_report *report,
				    const struct uwf_report_target *target)
{
	struct uwf_tested sum = {0};
	UWF_EACH(item, report->targets, report->target_count) {
		if (target && item != target)
			continue;
		uwf_tested_add(&sum, &item->tested);
		UWF_EACH(campaign, item->campaigns, item->campaign_count)
			uwf_tested_add(&sum, &campaign->tested);
	}
	return sum;
}

static int compare_targets(const void *left, const void *right)
{
	const struct uwf_report_target *first = left, *second = right;
	return strcmp(first->name, second->name);
}

static int compare_campaigns(const void *left, const void *right)
{
	const struct uwf_history *first = left, *second = right;
	int order = (first->started > second->started) - (first->started < second->started);
	return order ? order : strcmp(first->name, second->name);
}

static int compare_findings(const void *left, const void *right)
{
	const struct uwf_report_finding *first = *(struct uwf_report_finding *const *)left;
	const struct uwf_report_finding *second = *(struct uwf_report_finding *const *)right;
	int order = uwf_order(!!first->known_reason, !!second->known_reason);
	if (!order)
		order = uwf_order(first->rank, second->rank);
	if (!order)
		order = uwf_order(first->verdict, second->verdict);
	if (!order)
		order = strcmp(first->signature, second->signature);
	return order ? order : memcmp(&first->hash, &second->hash, sizeof(first->hash));
}

void uwf_report_sort(struct uwf_report *report)
{
	UWF_SORT(report->targets, report->target_count, compare_targets);
	UWF_EACH(target, report->targets, report->target_count)
		uwf_array_sort(target->campaigns, target->campaign_count,
			       sizeof(struct uwf_history), compare_campaigns);
	uwf_array_sort(report->findings, report->finding_count, sizeof(struct uwf_report_finding *),
		       compare_findings);
}

struct uwf_report_tally uwf_report_tally(const struct uwf_report *report, const char *target,
					 enum uwf_verdict verdict)
{
	struct uwf_report_tally tally = {0};
	for (size_t i = 0; i < report->finding_count; i++) {
		const struct uwf_report_finding *finding = report->findings[i];
		if ((target && strcmp(finding->target, target) != 0) ||
		    (verdict != UWF_VERDICT_COUNT && finding->verdict != verdict))
			continue;
		++*(finding->known_reason ? &tally.known_count : &tally.new_count);
		if (!tally.first)
			tally.first = finding;
	}
	return tally;
}

struct uwf_id_text uwf_report_finding_key(const struct uwf_report_finding *finding)
{
	struct uwf_id_text hex = uwf_id_format(&finding->hash);
	hex.text[UWF_ID_SHORT_LENGTH] = '\0';
	return hex;
}

struct uwf_reached uwf_report_reached(const struct uwf_report_target *target)
{
	struct uwf_reached all = {0};
	for (size_t i = target->campaign_count; i--;) {
		const struct uwf_reached *reached = &target->campaigns[i].reached;
		UWF_EACH(module, reached->modules, reached->module_count)
			if (!UWF_FIND(later, all.modules, all.module_count,
				      strcmp(later->name, module->name) == 0 &&
					      strcmp(later->build_id, module->build_id) != 0))
				uwf_reached_add_module(&all, module);
	}
	return all;
}
