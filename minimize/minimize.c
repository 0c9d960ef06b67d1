#include "minimize/minimize.h"

#include "minimize/passes.h"
#include "replay/input_kind.h"

static struct uwf_error *start(struct uwf_reducer *reducer, const struct uwf_case *kase)
{
	const struct uwf_target_info *info = uwf_runner_target(reducer->runner);
	if (!uwf_target_takes(info->flags, kase->snapshot))
		return uwf_error_hint(uwf_error_create("%s reads only %s, and this case is not one",
						       info->name,
						       uwf_target_input_name(info->flags)),
				      "'unwindfuzz targets' says what each target reads.");
	reducer->best = uwf_case_derive(kase);
	UWF_TRY(uwf_reducer_judge(reducer, &reducer->best, UWF_RIGOR_CONFIRMED, &reducer->result));
	if (!uwf_verdict_is_failure(reducer->result.verdict))
		return uwf_error_hint(
			uwf_error_create("there is nothing to minimize: the verdict of %s is '%s'",
					 info->name, uwf_verdict_name(reducer->result.verdict)),
			"Give a case on which the target fails, such as one that 'fuzz' saved.");
	return NULL;
}

/** Gives NULL if the shrunken case is not confirmed in fresh processes. */
static struct uwf_error *shrink(struct uwf_reducer *reducer, const struct uwf_case *kase,
				bool is_coarse, struct uwf_case **small_out)
{
	UWF_TRY(start(reducer, kase));
	if (is_coarse) {
		if (!uwf_shrink_to_touched(reducer))
			uwf_shrink_idle_modules(reducer);
	} else if (kase->snapshot->trace) {
		uwf_shrink_trace(reducer);
	} else {
		uwf_shrink_edits(reducer);
		bool has_shrunk_modules = uwf_shrink_to_touched(reducer);
		uwf_shrink_memory(reducer);
		if (!has_shrunk_modules)
			uwf_shrink_modules(reducer);
	}
	UWF_TRY(UWF_TAKE(reducer->err));

	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	UWF_TRY(uwf_reducer_judge(reducer, &reducer->best, UWF_RIGOR_CONFIRMED, &result));
	if (!uwf_reducer_accept(reducer, &result))
		return NULL;
	struct uwf_case *small = uwf_case_derive(kase);
	uwf_snapshot_unref(small->snapshot);
	small->snapshot = uwf_snapshot_ref(reducer->best->snapshot);
	small->edits = reducer->best->edits;
	uwf_runner_attach_finding(reducer->runner, small, &result);
	*small_out = small;
	return NULL;
}

static void show_nothing(const char *unit, uint64_t count, uint64_t total)
{
	(void)unit, (void)count, (void)total;
}

struct uwf_error *uwf_minimize_coarsely(struct uwf_runner *runner,
					const struct uwf_observer *observer,
					struct uwf_case **finding)
{
	struct uwf_observer quiet = *observer;
	quiet.progress = show_nothing;
	UWF_AUTO(uwf_reducer_deinit)
	struct uwf_reducer reducer = {.runner = runner, .observer = &quiet};
	struct uwf_case *small = NULL;
	UWF_TRY(shrink(&reducer, *finding, true, &small));
	if (small) {
		uwf_case_destroy(*finding);
		*finding = small;
	}
	return NULL;
}

struct uwf_error *uwf_minimize(struct uwf_runner *runner, const struct uwf_case *kase,
			       const struct uwf_observer *observer, struct uwf_case **small_out)
{
	// Quick attempts can mislead, as when a slow run passes for a hang. Then each is confirmed.
	const enum uwf_rigor rigors[] = {UWF_RIGOR_UNCONFIRMED, UWF_RIGOR_CONFIRMED};
	for (size_t i = 0; i < UWF_COUNT(rigors); i++) {
		UWF_AUTO(uwf_reducer_deinit)
		struct uwf_reducer reducer = {
			.runner = runner, .observer = observer, .rigor = rigors[i]};
		struct uwf_case *small = NULL;
		UWF_TRY(shrink(&reducer, kase, false, &small));
		if (small) {
			*small_out = small;
			return NULL;
		}
	}
	return uwf_error_hint(
		uwf_error_create("the target does not fail in the same way every time"),
		"Check whether it depends on the clock, on threads or on its own addresses.");
}
