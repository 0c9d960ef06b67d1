#include "base/text.h"
#include "core/view.h"
#include "corpus/digest.h"
#include "replay/runner.h"
#include "report/describe/stacks.h"
#include "report/describe/text.h"
#include "report/html/page.h"
#include "report/plain.h"
#include "report/words.h"

#include <inttypes.h>
#include <stdlib.h>

/** Without libdw's worker, the page only lacks these frames. */
static void unwind_unedited(struct uwf_html_case *shown)
{
	struct uwf_target_spec spec = uwf_target_spec_default("libdw");
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = uwf_case_create(shown->kase->snapshot);
	UWF_AUTO(uwf_runner_destroyp) struct uwf_runner *runner = NULL;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_AUTO(uwf_error_destroyp) struct uwf_error *err = uwf_runner_create(&spec, &runner);
	if (!err)
		err = uwf_runner_judge(runner, &kase, 1, UWF_RIGOR_UNCONFIRMED, &result);
	if (err)
		return;
	shown->truth = UWF_TAKE(result.frames);
	shown->truth_count = result.frame_count;
	shown->truth_is_whole = result.verdict == UWF_VERDICT_OK;
}

static void find_truth(struct uwf_html_case *shown)
{
	const struct uwf_snapshot *snapshot = shown->kase->snapshot;
	if (!snapshot->true_frame_count) {
		if (uwf_regs_has(&snapshot->regs, snapshot->arch->pc_reg))
			unwind_unedited(shown);
		return;
	}
	shown->truth_was_watched = true;
	shown->truth_count = snapshot->true_frame_count;
	shown->truth = uwf_true_frames_copy(snapshot);
}

static void put_edits(struct uwf_bytes *out, const struct uwf_case *kase)
{
	if (!kase->edits.count)
		return;
	uwf_markup(out,
		   "<section class=\"edits whole\"><h4>What was changed</h4><div class=\"scroll\">"
		   "<table><tr><th>Place</th><th>Was</th><th>Now</th><th>Stands for</th></tr>\n");
	for (size_t i = 0; i < kase->edits.count; i++) {
		UWF_AUTO(uwf_edit_words_deinit) struct uwf_edit_words words;
		uwf_edit_words_init(&words, kase, i);
		uwf_markup(
			out,
			"<tr><td class=\"mono\"><b class=\"mark\">%zu</b> %s</td><td class=\"mono "
			"soft\">%s</td><td class=\"mono\">%s</td><td class=\"soft\">%s</td></tr>\n",
			i + 1, words.place, words.before, words.after,
			uwf_edit_class_describe(kase->edits.items[i].class));
	}
	uwf_markup(out, "</table></div></section>\n");
}

static void put_register(struct uwf_bytes *out, const struct uwf_html_case *shown, unsigned reg)
{
	const struct uwf_arch *arch = shown->edited.arch;
	const struct uwf_edits *edits = &shown->kase->edits;
	const struct uwf_edit *edit = uwf_edits_find(edits, UWF_EDIT_REG, reg);
	uint64_t value = shown->edited.regs.value[reg];
	UWF_AUTO(uwf_freep) char *where = uwf_describe_addr(&shown->edited, value);
	uwf_markup(out, "<div class=\"%s\" title=\"%s: %s\"><dt>%s</dt><dd>", edit ? "edited" : "",
		   arch->reg_names[reg], where, uwf_arch_reg_label(arch, reg));
	if (!edit)
		uwf_markup(out, "0x%" PRIx64, value);
	else
		uwf_markup(out, "<ins>0x%" PRIx64 "</ins> <b class=\"mark\">%zu</b>", value,
			   (size_t)(edit - edits->items) + 1);
	if (edit && uwf_regs_has(&shown->recorded.regs, reg))
		uwf_markup(out, "<br><del>was 0x%" PRIx64 "</del>",
			   shown->recorded.regs.value[reg]);
	uwf_markup(out, "</dd></div>\n");
}

static void put_registers(struct uwf_bytes *out, const struct uwf_html_case *shown)
{
	const struct uwf_arch *arch = shown->edited.arch;
	const struct uwf_regs *regs = &shown->edited.regs;
	if (!regs->known)
		return;
	uwf_markup(out, "<section class=\"registers whole\"><h4>Registers</h4><dl>\n");
	const unsigned first[] = {arch->pc_reg, arch->sp_reg, arch->fp_reg};
	for (size_t i = 0; i < UWF_COUNT(first); i++)
		if (uwf_regs_has(regs, first[i]))
			put_register(out, shown, first[i]);
	for (unsigned reg = 0; reg < arch->reg_count; reg++)
		if (uwf_regs_has(regs, reg) && reg != first[0] && reg != first[1] &&
		    reg != first[2])
			put_register(out, shown, reg);
	uwf_markup(out, "</dl></section>\n");
}

static void put_sanitizer_report(struct uwf_bytes *out, const struct uwf_strings *lines)
{
	if (!lines->count)
		return;
	uwf_markup(out, "<section class=\"whole\"><h4>The sanitizer's report</h4><pre>");
	for (size_t i = 0; i < lines->count; i++)
		uwf_markup(out, "%s\n", lines->items[i]);
	uwf_markup(out, "</pre></section>\n");
}

static void put_provenance(struct uwf_bytes *out, const struct uwf_html_case *shown)
{
	const struct uwf_case *kase = shown->kase;
	uwf_markup(out, "<p class=\"origin whole soft\">Case <code>%s</code>, on %s",
		   uwf_case_short_id(kase).text, kase->snapshot->arch->name);
	if (kase->snapshot->signal)
		uwf_markup(out, ", in %s", uwf_signal_format(kase->snapshot->signal).text);
	if (kase->origins.count)
		uwf_markup(out, ", from <code>%s</code> (%s)", kase->origins.items[0].name,
			   kase->origins.items[0].source);
	if (*shown->build_id)
		uwf_markup(out, ". The target's build-id is <code>%s</code>", shown->build_id);
	uwf_markup(out, ".</p>\n");
}

void uwf_html_put_case(struct uwf_bytes *out, const struct uwf_case *kase,
		       const struct uwf_result *result, const struct uwf_report_finding *finding)
{
	struct uwf_html_case shown = {
		.kase = kase, .result = result, .build_id = finding->build_id};
	uwf_view_init(&shown.recorded, kase->snapshot, &(struct uwf_edits){0}, 0);
	shown.recorded.edits = NULL;
	uwf_view_init(&shown.edited, kase->snapshot, &kase->edits, 0);
	find_truth(&shown);
	put_edits(out, kase);
	uwf_html_put_rules(out, &shown);
	uwf_html_put_target_code(out, &shown);
	uwf_html_put_program_code(out, &shown);
	put_sanitizer_report(out, &finding->sanitizer_lines);
	uwf_html_put_frames(out, &shown);
	uwf_html_put_stack(out, &shown);
	put_registers(out, &shown);
	uwf_html_put_trace(out, kase);
	put_provenance(out, &shown);
	free(shown.truth);
}
