#include "cli/common/tested.h"

#include "base/text.h"
#include "cli/common/console.h"
#include "replay/runner.h"
#include "report/words.h"

#include <inttypes.h>

#define START_IT                                                                                   \
	"If its profiler must be started first, do that in a plug-in's 'setup', or run it in its " \
	"own program with 'fuzz --live'."

void uwf_tested_print(const struct uwf_tested *tested, const char *target)
{
	UWF_AUTO(uwf_freep) char *words = uwf_words_tested(tested);
	uwf_console.notice("%s%s%s", target ? target : "", target ? ": " : "", words);
}

void uwf_tested_warn_of_walks(const struct uwf_tested *tested, const char *target)
{
	const uint64_t *counts = tested->walk_counts;
	if (counts[UWF_WALK_JUDGED])
		return;
	if (counts[UWF_WALK_EXCUSED]) {
		uwf_console.notice(
			"warning: no walk of %s was judged: before the first caller, it gave up "
			"or lacked the tables or frame pointers that it needs",
			target);
		uwf_console.notice("  Step through code that has them, or try another target.");
	} else if (counts[UWF_WALK_NO_TRUE_STACK]) {
		uwf_console.notice(
			"warning: no walk of %s was judged, since the cases have no true "
			"stack: a wrong frame would pass",
			target);
		uwf_console.notice(
			"  'unwindfuzz record --step FUNCTION' makes cases that have one.");
	}
}

void uwf_tested_warn_of_candidates(const struct uwf_tested *tested, const char *target)
{
	if (!tested->unconfirmed_count)
		return;
	uwf_console.notice("warning: %" PRIu64
			   " run%s of %s failed, but not again in a fresh process, "
			   "and so gave no finding",
			   UWF_COUNTED(tested->unconfirmed_count), target);
	uwf_console.notice(
		"  Either they used bytes that were not captured, or one run changes the "
		"next. If the target has a cache, key it by uwf_snapshot_modules_key() or turn it "
		"off.");
}

struct uwf_error *uwf_tested_check_verdicts(const uint64_t counts[UWF_VERDICT_COUNT])
{
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		if (verdict != UWF_VERDICT_INCOMPLETE && counts[verdict])
			return NULL;
	if (!counts[UWF_VERDICT_INCOMPLETE])
		return uwf_error_hint(uwf_error_create("nothing was tested: no case was run"),
				      "Give it more time.");
	return uwf_error_hint(uwf_error_create("nothing was tested: every run was incomplete"),
			      "'replay' says what each case lacks. A minimized case has only what "
			      "its own target read.");
}

static struct uwf_error *check_handler(const struct uwf_target_spec *spec, const char *name,
				       const struct uwf_idle_sample *sample)
{
	enum uwf_effort effort;
	UWF_TRY(uwf_idle_measure(spec, sample, &effort));
	if (effort == UWF_EFFORT_NONE)
		return uwf_error_hint(
			uwf_error_create(
				"nothing was tested: %s returns at once, without reading its "
				"context or the stack",
				name),
			START_IT);
	if (effort == UWF_EFFORT_IGNORES_CONTEXT) {
		uwf_console.notice("warning: %s reads neither its context nor the stack, so no "
				   "unwinding was tested",
				   name);
		uwf_console.notice("  " START_IT);
	}
	return NULL;
}

struct uwf_error *uwf_tested_check_target(const struct uwf_tested *tested,
					  const struct uwf_target_spec *spec,
					  const struct uwf_target_info *target,
					  const struct uwf_idle_sample *sample)
{
	if (tested->with_frames_count || !tested->walk_counts[UWF_WALK_NO_FRAMES] ||
	    !sample->count || uwf_target_runs_recorded_code(spec->name) ||
	    uwf_console.interrupted())
		return NULL;
	bool is_walker = !target->native ||
			 target->flags & (UWF_TARGET_NEEDS_CFI | UWF_TARGET_NEEDS_FRAME_POINTERS);
	if (!is_walker)
		return check_handler(spec, target->name, sample);
	return uwf_error_hint(
		uwf_error_create("nothing was tested: %s reported no frame in any run",
				 target->name),
		"A walker calls uwf_frame_report() for each frame, starting with the interrupted "
		"pc. If it needs starting, do that in its 'setup'.");
}

struct uwf_error *uwf_tested_check_tally(const struct uwf_target_tally *tally)
{
	return tally->has_failed ? NULL
				 : uwf_tested_check_target(&tally->tested, &tally->spec,
							   &tally->target, &tally->sample);
}
