#include "fuzz/output/findings.h"
#include "corpus/case_file.h"
#include "fuzz/output/layout.h"
#include "fuzz/shared_state.h"
#include "tests/unit/sample.h"

#include <stdlib.h>

/** Checks that what is reported is what the file holds. */
static void count_report(void *counts, const struct uwf_kept_finding *kept,
			 const struct uwf_case *kase)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *saved = NULL;
	assert_succeeds(uwf_case_load(kept->path, &saved));
	assert_int_equal(uwf_edits_grade(&saved->edits), uwf_edits_grade(&kase->edits));
	((size_t *)counts)[uwf_edits_grade(&kase->edits)]++;
}

static void take_up_earlier(struct uwf_findings *findings)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	assert_succeeds(uwf_folder_list_findings(findings->folder, &paths));
	assert_in_range(paths.count, 0, 1);
	for (size_t i = 0; i < paths.count; i++) {
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
		assert_succeeds(uwf_case_load(paths.items[i], &kase));
		uwf_findings_keep(findings, paths.items[i], &kase);
	}
}

/** One campaign, which meets one signature with an edit of each of @classes in turn. */
static void expect_reports(const char *folder, const char *classes, enum uwf_grade grade)
{
	size_t counts[UWF_GRADE_CORRUPT + 1] = {0};
	UWF_AUTO(uwf_findings_deinit)
	struct uwf_findings findings = {
		.folder = folder, .report = count_report, .context = counts};
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	take_up_earlier(&findings);
	for (; *classes; classes++) {
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = uwf_case_create(snapshot);
		uwf_edits_put(&kase->edits, uwf_edit_word(SAMPLE_SP, 1, (uint8_t)*classes));
		kase->finding = uwf_alloc(1, sizeof(*kase->finding));
		kase->finding->target = uwf_alloc_string("sample");
		kase->finding->build_id = uwf_alloc_string("");
		kase->finding->result.verdict = UWF_VERDICT_LOOP;
		kase->finding->result.signature = uwf_alloc_string("sample:loop");
		assert_succeeds(uwf_findings_add(&findings, &kase));
	}
	uwf_findings_finish(&findings);
	assert_int_equal(findings.count, 1);
	for (size_t i = 0; i < UWF_COUNT(counts); i++)
		assert_int_equal(counts[i], i == grade);
}

static void a_corrupt_finding_gives_way_to_a_plausible_one(void **state)
{
	(void)state;
	char first[] = "firstXXXXXX", second[] = "secondXXXXXX";
	expect_reports(mkdtemp(first), "!!A!A", UWF_GRADE_PLAUSIBLE);
	expect_reports(mkdtemp(second), "!!", UWF_GRADE_CORRUPT);
	expect_reports(second, "A", UWF_GRADE_PLAUSIBLE);
	expect_reports(second, "!", UWF_GRADE_PLAUSIBLE);
}

/** A crash with the cause @id, and @count edits of @kind. */
static void add(struct uwf_findings *findings, const char *id, uint8_t kind, size_t count)
{
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = uwf_case_create(snapshot);
	for (size_t i = 0; i < count; i++)
		uwf_edits_put(&kase->edits, uwf_edit_other(kind, i, 1, UWF_CLASS_MANUAL));
	kase->finding = uwf_alloc(1, sizeof(*kase->finding));
	*kase->finding = (struct uwf_finding){
		.target = uwf_alloc_string("sample"),
		.build_id = uwf_alloc_string(""),
		.result = {.verdict = UWF_VERDICT_CRASH,
			   .signature = uwf_alloc_string("sample:crash"),
			   .cause = {.id = uwf_alloc_string(id), .text = uwf_alloc_string(id)}}};
	assert_succeeds(uwf_findings_add(findings, &kase));
}

static void list_report(void *text, const struct uwf_kept_finding *kept,
			const struct uwf_case *kase)
{
	uwf_bytes_printf(text, "%s%zu%s ", kept->cause.id, kase->edits.count,
			 kept->also_unedited ? "*" : "");
}

static void each_cause_keeps_its_best_case_and_arguments_come_last(void **state)
{
	(void)state;
	char folder[] = "rankedXXXXXX";
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_AUTO(uwf_findings_deinit)
	struct uwf_findings findings = {.folder = mkdtemp(folder),
					.report = list_report,
					.context = &text,
					.holds_all = true};
	add(&findings, "argument", UWF_EDIT_ARGUMENT, 2);
	add(&findings, "register", UWF_EDIT_REG, 3);
	add(&findings, "register", UWF_EDIT_REG, 1);
	add(&findings, "register", UWF_EDIT_REG, 2);
	uwf_findings_release(&findings);
	add(&findings, "argument", UWF_EDIT_ARGUMENT, 1);
	add(&findings, "tables", 0, 0);
	uwf_findings_finish(&findings);
	assert_string_equal(uwf_bytes_text(&text), "register1 tables0 argument1* ");
	assert_string_equal(findings.kept[0]->cause.id, "tables");
	assert_true(findings.kept[1]->also_unedited);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	assert_succeeds(uwf_folder_list_findings(folder, &paths));
	assert_int_equal(paths.count, 3);
}

static void a_corruption_that_always_hangs_is_rationed_but_not_dropped(void **state)
{
	(void)state;
	UWF_AUTO(uwf_freep) struct uwf_shared_state *shared = uwf_alloc(1, sizeof(*shared));
	size_t hang_count = 0;
	for (; shared->execs < 1000000; shared->execs++) {
		size_t corruption = shared->execs % 2;
		if (!uwf_shared_state_affords(shared, corruption)) {
			assert_int_equal(corruption, 1);
			continue;
		}
		shared->blamed = (uint32_t)corruption + 1;
		uwf_shared_state_charge(shared, corruption ? UWF_VERDICT_HANG : UWF_VERDICT_CRASH,
					false);
		hang_count += corruption;
	}
	assert_in_range(hang_count, 20, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_corrupt_finding_gives_way_to_a_plausible_one),
		cmocka_unit_test(each_cause_keeps_its_best_case_and_arguments_come_last),
		cmocka_unit_test(a_corruption_that_always_hangs_is_rationed_but_not_dropped),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
