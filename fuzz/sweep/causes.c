#include "fuzz/sweep/causes.h"

#include "base/text.h"
#include "core/cause/true_caller.h"
#include "corpus/case_file.h"
#include "corpus/digest.h"
#include "fuzz/output/layout.h"
#include "minimize/minimize.h"

#include <stdlib.h>
#include <unistd.h>

// A quick run can mislead, so a second case is kept in case the first is not confirmed.
enum { CANDIDATES_PER_RUNNER = 2 };
enum { WHOLE_MODULES_MAX_SIZE = 8 << 20 };

struct candidate {
	struct uwf_case *kase;
	size_t runner_index;
	enum uwf_verdict verdict;
	unsigned gravity;
};

struct uwf_gathered_cause {
	struct uwf_id key;
	/** As the first failure gave it. Its range grows with the others. */
	struct uwf_cause cause;
	/** For each runner, its gravest first. */
	struct candidate candidates[UWF_RUNNER_COUNT][CANDIDATES_PER_RUNNER];
	uint64_t failure_counts[UWF_RUNNER_COUNT];
	unsigned gravity;
	/** Set once it has been confirmed. */
	struct uwf_case *finding;
	size_t runner_index;
};

static void cause_destroy(void *item)
{
	struct uwf_gathered_cause *cause = item;
	for (size_t i = 0; i < UWF_RUNNER_COUNT; i++)
		UWF_EACH(candidate, cause->candidates[i], CANDIDATES_PER_RUNNER)
			uwf_case_destroy(candidate->kase);
	uwf_case_destroy(cause->finding);
	uwf_cause_deinit(&cause->cause);
	free(cause);
}

void uwf_gathered_causes_deinit(struct uwf_gathered_causes *causes)
{
	uwf_id_set_clear(&causes->by_id, cause_destroy);
	free(causes->items);
}

static bool misses_true_frame(const struct uwf_snapshot *snapshot, const struct uwf_result *result)
{
	for (size_t i = 0; i < snapshot->true_frame_count; i++)
		if (i == result->frame_count || result->frames[i].pc != snapshot->true_frames[i].pc)
			return true;
	return false;
}

/** A real unwinder's failure shows more than the tables' own, and a crash shows most. */
static unsigned weigh(size_t runner_index, const struct uwf_case *kase,
		      const struct uwf_result *failure)
{
	if (runner_index == UWF_RUNNER_TABLES)
		return failure->cause.blame == UWF_BLAME_NO_TABLES
			       ? 2
			       : 1 + 2U * misses_true_frame(kase->snapshot, failure);
	return 4U + (failure->verdict != UWF_VERDICT_WRONG) +
	       (failure->verdict == UWF_VERDICT_CRASH);
}

/** Much of the loader and libc runs before any handler is there, where no bug report can follow. */
static bool is_in_runtime(const struct uwf_snapshot *snapshot)
{
	const struct uwf_placement *placement =
		uwf_layout_find_placement(snapshot->layout, uwf_snapshot_pc(snapshot));
	return placement && uwf_library_is_runtime(uwf_path_name(placement->path));
}

static void widen(struct uwf_range *range, struct uwf_range more)
{
	if (more.size)
		*range = range->size ? uwf_range_between(
					       uwf_min(range->start, more.start),
					       uwf_max(uwf_range_end(*range), uwf_range_end(more)))
				     : more;
}

struct uwf_gathered_cause *uwf_gathered_causes_add(struct uwf_gathered_causes *causes,
						   size_t runner_index, const struct uwf_case *kase,
						   const struct uwf_result *failure)
{
	bool is_new;
	struct uwf_gathered_cause *cause = uwf_id_set_get(
		&causes->by_id, uwf_digest(failure->cause.id, strlen(failure->cause.id)),
		sizeof(*cause), &is_new);
	if (is_new) {
		cause->cause = uwf_cause_clone(&failure->cause);
		*UWF_APPEND(causes->items, causes->count) = cause;
	}
	// A caller's return address, of which only one byte is known, would blur the range.
	if (runner_index == UWF_RUNNER_TABLES)
		widen(&cause->cause.range, failure->cause.range);
	cause->failure_counts[runner_index]++;
	struct candidate offered = {NULL, runner_index, failure->verdict,
				    2 * weigh(runner_index, kase, failure) +
					    !is_in_runtime(kase->snapshot)};
	struct candidate *kept = cause->candidates[runner_index];
	if (offered.gravity <= kept[1].gravity)
		return cause;
	offered.kase = uwf_case_derive(kase);
	uwf_case_destroy(kept[1].kase);
	kept[1] = offered.gravity > kept[0].gravity ? kept[0] : offered;
	kept[0] = offered.gravity > kept[0].gravity ? offered : kept[0];
	return cause;
}

struct uwf_error *uwf_gathered_causes_judge(struct uwf_gathered_causes *causes,
					    struct uwf_runner *runner, size_t runner_index,
					    struct uwf_case *kase,
					    struct uwf_gathered_cause **cause_out)
{
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(uwf_runner_judge(runner, &kase, 1, UWF_RIGOR_UNCONFIRMED, &result));
	UWF_TRY(uwf_runner_explain(runner, kase, UWF_RIGOR_UNCONFIRMED, &result));
	*cause_out = result.cause.id ? uwf_gathered_causes_add(causes, runner_index, kase, &result)
				     : NULL;
	return NULL;
}

void uwf_gathered_cause_count(struct uwf_gathered_cause *cause, size_t runner_index, uint64_t count)
{
	cause->failure_counts[runner_index] += count;
}

void uwf_gathered_cause_extend(struct uwf_gathered_cause *cause, struct uwf_range instruction)
{
	cause->failure_counts[UWF_RUNNER_TABLES]++;
	widen(&cause->cause.range, instruction);
}

/** Seals the case, with what only the whole sweep has shown. */
static void complete(const struct uwf_gathered_cause *gathered, struct uwf_case *kase)
{
	const struct uwf_cause *cause = &gathered->cause;
	struct uwf_snapshot *snapshot = uwf_snapshot_clone(kase->snapshot);
	const struct uwf_layout *layout = snapshot->layout;
	// A file may be mapped twice, as V8's is.
	const struct uwf_placement *placement =
		uwf_layout_find_placement(layout, uwf_snapshot_pc(snapshot));
	if (!placement || !cause->path || strcmp(placement->path, cause->path) != 0)
		placement = UWF_FIND(item, layout->placements, layout->placement_count,
				     cause->path && strcmp(item->path, cause->path) == 0);
	if (uwf_cause_is_in_program(cause) && placement && cause->range.size)
		uwf_true_caller_set_faulty(snapshot,
					   (struct uwf_range){cause->range.start + placement->bias,
							      cause->range.size});
	uwf_snapshot_seal(snapshot);
	uwf_snapshot_unref(kase->snapshot);
	kase->snapshot = snapshot;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *first = left, *second = right;
	int order = uwf_order(second->gravity, first->gravity);
	return order ? order : uwf_order(first->runner_index, second->runner_index);
}

static struct uwf_error *confirm(struct uwf_gathered_cause *cause,
				 struct uwf_runner *const *runners, struct uwf_tested *tested)
{
	struct candidate all[UWF_RUNNER_COUNT * CANDIDATES_PER_RUNNER];
	memcpy(all, cause->candidates, sizeof(all));
	UWF_SORT(all, UWF_COUNT(all), compare_candidates);
	for (size_t i = 0; i < UWF_COUNT(all) && all[i].kase && !cause->finding; i++) {
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *copy = NULL;
		enum uwf_verdict verdict;
		complete(cause, all[i].kase);
		UWF_TRY(uwf_runner_confirm(runners[all[i].runner_index], all[i].kase, &copy,
					   &verdict));
		if (!copy->finding ||
		    strcmp(copy->finding->result.cause.id, cause->cause.id) != 0) {
			tested->unconfirmed_count++;
			cause->candidates[all[i].runner_index][0].verdict = UWF_VERDICT_OK;
			continue;
		}
		cause->finding = UWF_TAKE(copy);
		cause->runner_index = all[i].runner_index;
		cause->gravity = all[i].gravity;
		cause->candidates[cause->runner_index][0].verdict = verdict;
	}
	return NULL;
}

static int compare_causes(const void *left, const void *right)
{
	const struct uwf_gathered_cause *first = *(struct uwf_gathered_cause *const *)left,
					*second = *(struct uwf_gathered_cause *const *)right;
	int order = uwf_order(second->gravity, first->gravity);
	if (!order && first->cause.module && second->cause.module)
		order = strcmp(first->cause.module, second->cause.module);
	if (!order)
		order = uwf_order(first->cause.function_offset, second->cause.function_offset);
	return order ? order : strcmp(first->cause.id, second->cause.id);
}

static void report(const struct uwf_gathered_cause *cause, const char *path,
		   struct uwf_runner *const *runners, const struct uwf_sweep_options *options)
{
	struct uwf_sweep_finding finding = {path, cause->finding,
					    .spec = uwf_runner_spec(runners[cause->runner_index])};
	for (size_t i = 0; i < UWF_RUNNER_COUNT; i++) {
		if (!uwf_verdict_is_failure(cause->candidates[i][0].verdict))
			continue;
		finding.instruction_count =
			uwf_max(finding.instruction_count, cause->failure_counts[i]);
		finding.target_names[finding.target_count] = uwf_runner_target(runners[i])->name;
		finding.verdicts[finding.target_count++] = cause->candidates[i][0].verdict;
	}
	options->on_finding(options->context, &finding);
}

/** A campaign may share the folder, and its edited findings are not a sweep's to replace. */
static void remove_if_superseded(const struct uwf_gathered_causes *causes, const char *path)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	uwf_error_destroy(uwf_case_load(path, &kase));
	const char *id = kase && kase->finding ? kase->finding->result.cause.id : NULL;
	if (!id || kase->edits.count)
		return;
	struct uwf_id key = uwf_digest(id, strlen(id));
	const struct uwf_gathered_cause *cause = uwf_id_set_find(&causes->by_id, &key);
	if (cause && cause->finding)
		unlink(path);
}

/** Each would hold all the modules. A JVM has findings by the hundred, and ffmpeg 200 modules. */
static bool is_too_large(const struct uwf_gathered_cause *cause)
{
	if (cause->runner_index == UWF_RUNNER_HANDLER)
		return cause->cause.module &&
		       strcmp(cause->cause.module, UWF_GENERATED_MODULE) == 0;
	const struct uwf_layout *layout = cause->finding->snapshot->layout;
	uint64_t size = 0;
	UWF_EACH(placement, layout->placements, layout->placement_count)
		size += placement->module->size;
	return size > WHOLE_MODULES_MAX_SIZE;
}

struct uwf_error *uwf_gathered_causes_save(struct uwf_gathered_causes *causes,
					   struct uwf_runner *const *runners,
					   const struct uwf_sweep_options *options,
					   struct uwf_sweep_stats *stats)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings earlier = {0};
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings saved = {0};
	UWF_TRY(uwf_folder_list_findings(options->folder, &earlier));
	for (size_t i = 0; i < causes->count; i++) {
		UWF_TRY(confirm(causes->items[i], runners, &stats->tested));
		options->observer->progress("causes", i + 1, causes->count);
	}
	uwf_array_sort(causes->items, causes->count, sizeof(struct uwf_gathered_cause *),
		       compare_causes);
	stats->finding_count = 0;
	for (size_t i = 0; i < causes->count && causes->items[i]->finding; i++) {
		struct uwf_gathered_cause *cause = causes->items[i];
		char *path = NULL;
		if (is_too_large(cause))
			UWF_TRY(uwf_minimize_coarsely(runners[cause->runner_index],
						      options->observer, &cause->finding));
		UWF_TRY(uwf_folder_save_finding(options->folder, cause->finding, &path));
		uwf_strings_add(&saved, path);
		report(cause, path, runners, options);
		options->observer->progress("findings saved", ++stats->finding_count,
					    causes->count);
		UWF_EACH(module, stats->modules, stats->module_count)
			module->cause_count +=
				(uwf_cause_is_in_program(&cause->cause) || !cause->cause.path) &&
				cause->cause.module &&
				strcmp(cause->cause.module, module->name) == 0;
	}
	UWF_EACH(path, earlier.items, earlier.count)
		if (!uwf_strings_have(&saved, *path))
			remove_if_superseded(causes, *path);
	return NULL;
}
