#include "fuzz/output/resume.h"

#include "base/text.h"
#include "corpus/case_file.h"
#include "fuzz/confirm.h"
#include "fuzz/output/layout.h"

#include <string.h>
#include <unistd.h>

struct resuming {
	const struct uwf_campaign_options *options;
	struct uwf_findings *findings;
	/** Whether the files being tried are those that an earlier campaign found mended. */
	bool in_mended;
	size_t tried_count;
};

/** Whether the file says what a replay would now. */
static bool is_current(const struct uwf_finding *saved, const struct uwf_finding *now)
{
	return strcmp(saved->result.signature, now->result.signature) == 0 &&
	       saved->result.cause.id &&
	       strcmp(saved->result.cause.id, now->result.cause.id) == 0 &&
	       strcmp(saved->build_id, now->build_id) == 0 &&
	       saved->timeout_ms == now->timeout_ms &&
	       saved->memory_limit_size == now->memory_limit_size &&
	       saved->stack_budget_size == now->stack_budget_size &&
	       saved->stack_choice == now->stack_choice;
}

static struct uwf_error *set_aside(const struct resuming *resuming, const char *path,
				   const char *signature, enum uwf_verdict verdict)
{
	const struct uwf_campaign_options *options = resuming->options;
	if (verdict != UWF_VERDICT_INCOMPLETE && options->on_mended)
		options->on_mended(options->context, signature);
	if (resuming->in_mended)
		return NULL;
	options->observer->notice(
		"%s no longer fails as %s (it is %s): moved to " UWF_MENDED_FOLDER, path, signature,
		uwf_verdict_name(verdict));
	return uwf_folder_move(path, options->folder, UWF_MENDED_FOLDER);
}

/** Saves what @saved has become, and removes its file at @path. */
static struct uwf_error *replace(const struct resuming *resuming, const char *path,
				 const struct uwf_case *saved, struct uwf_case **retried)
{
	const struct uwf_campaign_options *options = resuming->options;
	const char *before = saved->finding->result.signature,
		   *now = (*retried)->finding->result.signature;
	if (strcmp(before, now) != 0) {
		options->observer->notice("%s was %s, and now fails as %s", path, before, now);
		if (options->on_mended)
			options->on_mended(options->context, before);
	} else if (resuming->in_mended && uwf_findings_would_keep(resuming->findings, *retried)) {
		options->observer->notice("%s was mended, and fails again", now);
	}
	UWF_TRY(uwf_findings_add(resuming->findings, retried));
	unlink(path);
	return NULL;
}

static struct uwf_error *try_again(struct resuming *resuming, const char *path,
				   struct uwf_case **saved)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *retried = NULL;
	enum uwf_verdict verdict = UWF_VERDICT_INCOMPLETE;
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err =
		uwf_confirm_mildest(resuming->options->runner, *saved, &retried, &verdict);
	if (err)
		return uwf_error_wrap(UWF_TAKE(err), "trying %s again", path);
	resuming->tried_count += !resuming->in_mended;
	if (!retried->finding)
		return set_aside(resuming, path, (*saved)->finding->result.signature, verdict);
	if (resuming->in_mended || retried->edits.count != (*saved)->edits.count ||
	    !is_current((*saved)->finding, retried->finding))
		return replace(resuming, path, *saved, &retried);
	uwf_findings_keep(resuming->findings, path, saved);
	return NULL;
}

static struct uwf_error *take_up(struct resuming *resuming, const char *path)
{
	const struct uwf_campaign_options *options = resuming->options;
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *saved = NULL;
	UWF_AUTO(uwf_error_destroyp) struct uwf_error *err = uwf_case_load(path, &saved);
	// A damaged cache must not fail every later campaign.
	if (err && uwf_path_exists(path))
		options->observer->notice("warning: %s: moved to " UWF_UNREADABLE_FOLDER,
					  err->message);
	if (err)
		return uwf_folder_move(path, options->folder, UWF_UNREADABLE_FOLDER);
	if (!saved->finding || !uwf_runner_may_run(resuming->options->runner, saved) ||
	    strcmp(saved->finding->target, uwf_runner_target(resuming->options->runner)->name) != 0)
		return NULL;
	if (options->corrupt || uwf_edits_grade(&saved->edits) != UWF_GRADE_CORRUPT)
		return try_again(resuming, path, &saved);
	if (!resuming->in_mended)
		uwf_findings_note_dormant(resuming->findings, path, saved);
	return NULL;
}

static struct uwf_error *take_up_all(struct resuming *resuming, const struct uwf_strings *paths)
{
	const struct uwf_observer *observer = resuming->options->observer;
	for (size_t i = 0; i < paths->count && !observer->interrupted(); i++) {
		UWF_TRY(take_up(resuming, paths->items[i]));
		observer->progress("earlier findings", i + 1, paths->count);
	}
	return NULL;
}

static void summarize(const struct resuming *resuming, struct uwf_queue_counts queue)
{
	const struct uwf_observer *observer = resuming->options->observer;
	size_t dormant_count = resuming->findings->dormant_count;
	if (resuming->tried_count || queue.usable_count || queue.idle_count)
		observer->notice("resumed %s with %zu finding%s and %zu input%s",
				 resuming->options->folder, UWF_COUNTED(resuming->findings->count),
				 UWF_COUNTED(queue.usable_count));
	// libFuzzer starts from an input that is not one, and may keep it.
	if (queue.idle_count > 1)
		observer->notice("%zu more inputs are of cases that this campaign does not have",
				 queue.idle_count);
	if (dormant_count)
		observer->notice("leaving out %zu earlier corrupt finding%s: --corrupt runs them",
				 dormant_count, uwf_plural(dormant_count));
}

struct uwf_error *uwf_campaign_resume(const struct uwf_campaign_options *options,
				      const struct uwf_bases *bases, struct uwf_findings *findings)
{
	struct resuming resuming = {.options = options, .findings = findings};
	UWF_FORMAT(mended_folder, "%s/" UWF_MENDED_FOLDER, options->folder);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings failing = {0};
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings mended = {0};
	struct uwf_queue_counts queue = {0};
	UWF_TRY(uwf_folder_tidy_queue(options->folder, bases, &queue));
	UWF_TRY(uwf_folder_list_findings(options->folder, &failing));
	UWF_TRY(uwf_folder_list_findings(mended_folder, &mended));
	UWF_TRY(take_up_all(&resuming, &failing));
	resuming.in_mended = true;
	UWF_TRY(take_up_all(&resuming, &mended));
	summarize(&resuming, queue);
	return NULL;
}
