#include "verdict/judge.h"

#include "base/random.h"
#include "core/cause/root.h"
#include "verdict/frame_changes.h"
#include "verdict/safe_calls.h"
#include "verdict/true_stack.h"

#include <inttypes.h>
#include <stdio.h>

// How many frames of an endless walk to keep, where it has no cycle.
enum { SHOWN_COUNT = 64 };

/** Each oracle returns whether it has a verdict. If so, `seen->detail` says what happened. */
typedef bool oracle(struct uwf_observation *seen, struct uwf_result *result);

static bool conclude(struct uwf_result *result, enum uwf_verdict verdict, const char *subject,
		     uint64_t site_key)
{
	result->verdict = verdict;
	result->subject = (char *)subject;
	result->site_key = site_key;
	return true;
}

static bool judge_overflow(struct uwf_observation *seen, struct uwf_result *result)
{
	const struct uwf_stack_use *stack = &seen->stack;
	// A handler that is always over its budget must not hide its crashes.
	if (!stack->overflowed ||
	    (seen->ending != UWF_RUN_RETURNED && seen->ending != UWF_RUN_OVER_STACK))
		return false;
	uwf_observation_describe(seen,
				 stack->was_short ? "it used at least %" PRIu64
						    " bytes of stack where %" PRIu64
						    " were free, and overwrote what lies below"
						  : "it used at least %" PRIu64
						    " bytes of stack, over the budget of %" PRIu64,
				 stack->peak_size, stack->allowed_size);
	return conclude(result, UWF_VERDICT_STACK, NULL, stack->site_key);
}

static bool judge_overwrite(struct uwf_observation *seen, struct uwf_result *result)
{
	if (!seen->stack.overwritten_addr || seen->ending == UWF_RUN_UNTESTABLE)
		return false;
	uwf_observation_describe(seen, "it overwrote the interrupted code's memory at 0x%" PRIx64,
				 seen->stack.overwritten_addr);
	return conclude(result, UWF_VERDICT_STACK, "live-memory", 1);
}

static bool judge_loop(struct uwf_observation *seen, struct uwf_result *result)
{
	const struct uwf_walk *walk = &seen->walk;
	if (seen->ending != UWF_RUN_OVER_OUTPUT &&
	    (seen->ending != UWF_RUN_RETURNED || !walk->endless))
		return false;
	seen->detail = walk->endless ? walk->endless : seen->detail;
	result->frame_count =
		uwf_min(result->frame_count, walk->repeated_at ? walk->repeated_at : SHOWN_COUNT);
	return conclude(result, UWF_VERDICT_LOOP, NULL, 0);
}

static bool judge_ending(struct uwf_observation *seen, struct uwf_result *result)
{
	static const enum uwf_verdict verdicts[] = {
		[UWF_RUN_UNTESTABLE] = UWF_VERDICT_INCOMPLETE,
		[UWF_RUN_DIED] = UWF_VERDICT_CRASH,
		[UWF_RUN_OVER_TIME] = UWF_VERDICT_HANG,
		[UWF_RUN_OVER_MEMORY] = UWF_VERDICT_OOM,
		[UWF_RUN_OVER_STACK] = UWF_VERDICT_STACK,
	};
	if (seen->ending == UWF_RUN_RETURNED)
		return false;
	result->fault = seen->fault;
	// Where a hang is interrupted is a matter of chance.
	bool has_site = seen->ending != UWF_RUN_UNTESTABLE && seen->ending != UWF_RUN_OVER_TIME;
	return conclude(result, verdicts[seen->ending], seen->subject,
			has_site ? seen->site_key : 0);
}

static bool judge_clobber(struct uwf_observation *seen, struct uwf_result *result)
{
	struct uwf_frame_changes changes;
	if (!seen->frame_after.size ||
	    !uwf_frame_changes_find(seen->frame_arch, seen->frame_before, seen->frame_after,
				    seen->word_below_sp, &changes))
		return false;
	snprintf(seen->text.subject, sizeof(seen->text.subject), "%s", changes.subject);
	uwf_observation_describe(seen, "it changed the interrupted code's registers: %s",
				 changes.words);
	return conclude(result, UWF_VERDICT_CLOBBER, seen->text.subject,
			uwf_subject_key(changes.subject));
}

static bool judge_decoding(struct uwf_observation *seen, struct uwf_result *result)
{
	return seen->misdecoded &&
	       conclude(result, UWF_VERDICT_WRONG, seen->subject, seen->site_key);
}

static bool judge_walk(struct uwf_observation *seen, struct uwf_result *result)
{
	size_t index;
	if (!uwf_walk_is_wrong(&seen->walk, seen->view, seen->target_flags, &index))
		return false;
	bool is_short = index == seen->walk.count;
	uint64_t last_true_pc = seen->view->true_frames[index ? index - 1 : 0].pc;
	seen->detail = is_short ? "it stopped short" : "it reported a frame that was not there";
	result->wrong_index = (uint32_t)index;
	return conclude(result, UWF_VERDICT_WRONG, NULL,
			uwf_mix(last_true_pc % UWF_PAGE_SIZE, is_short));
}

static bool judge_root(struct uwf_observation *seen, struct uwf_result *result)
{
	if (!uwf_walk_misses_root(&seen->walk, seen->view))
		return false;
	seen->detail =
		"it stopped short of the root, which it reaches from the instructions nearby";
	result->wrong_index = (uint32_t)result->frame_count;
	return conclude(result, UWF_VERDICT_WRONG, UWF_ROOT_SUBJECT, 0);
}

static bool judge_unsafe_call(struct uwf_observation *seen, struct uwf_result *result)
{
	const struct uwf_unsafe_call *call = &seen->unsafe_call;
	if (!call->name)
		return false;
	uwf_observation_describe(seen, "it called %s, which %s", call->name,
				 call->deadlocks
					 ? "waits for a lock that the interrupted code holds"
					 : "is not async-signal-safe");
	return conclude(result, UWF_VERDICT_UNSAFE, call->name, call->site_key);
}

static bool judge_errno(struct uwf_observation *seen, struct uwf_result *result)
{
	if (!seen->changed_errno || uwf_call_is_listed(seen->habits, "errno") ||
	    uwf_call_is_allowed(seen->allowed_calls, "errno"))
		return false;
	uwf_observation_describe(seen, "it left errno changed, to %d", seen->errno_after);
	return conclude(result, UWF_VERDICT_UNSAFE, "errno", 0);
}

static enum uwf_walk_check check_walk(const struct uwf_observation *seen, enum uwf_verdict verdict)
{
	const struct uwf_walk *walk = &seen->walk;
	const struct uwf_snapshot *view = seen->view;
	if (seen->ending != UWF_RUN_RETURNED || walk->endless || !view || view->trace)
		return UWF_WALK_UNFINISHED;
	if (verdict == UWF_VERDICT_WRONG)
		return UWF_WALK_JUDGED;
	// These outrank `wrong`, so the frames were not looked at.
	if (verdict != UWF_VERDICT_OK && verdict != UWF_VERDICT_UNSAFE)
		return UWF_WALK_UNFINISHED;
	if (!walk->count)
		return UWF_WALK_NO_FRAMES;
	if (!view->true_frame_count || walk->has_ids)
		return UWF_WALK_NO_TRUE_STACK;
	if (!uwf_edits_keep_true_stack(view->edits))
		return UWF_WALK_EDITED;
	// The first frame is only the interrupted pc, which takes no unwinding.
	bool has_caller = walk->count > 1 && view->true_frame_count > 1 &&
			  walk->frames[1].pc == view->true_frames[1].pc;
	return has_caller ? UWF_WALK_JUDGED : UWF_WALK_EXCUSED;
}

/** In order of precedence. Those after judge_ending() see only runs that returned. */
static const struct {
	oracle *judge;
	enum uwf_failure_moment moment;
} oracles[] = {
	{judge_overflow, UWF_MOMENT_DEEPEST},
	{judge_overwrite, UWF_MOMENT_NONE},
	{judge_loop, UWF_MOMENT_NONE},
	{judge_ending, UWF_MOMENT_ENDING},
	{judge_clobber, UWF_MOMENT_NONE},
	{judge_decoding, UWF_MOMENT_NONE},
	{judge_walk, UWF_MOMENT_NONE},
	{judge_root, UWF_MOMENT_NONE},
	{judge_unsafe_call, UWF_MOMENT_UNSAFE_CALL},
	{judge_errno, UWF_MOMENT_NONE},
};

enum uwf_failure_moment uwf_judge(struct uwf_observation *seen, struct uwf_result *result_out)
{
	*result_out = (struct uwf_result){
		.frames = seen->walk.frames,
		.frame_count = uwf_min(seen->walk.count, UWF_FRAMES_MAX),
		.stack_peak_size = seen->stack.peak_size,
		.site_key = seen->site_key,
		.abandoned = seen->abandoned,
		.has_whole_walk = seen->walk.was_read && !seen->walk.gave_up,
		.has_ids = seen->walk.has_ids,
	};
	size_t chosen = 0;
	while (chosen < UWF_COUNT(oracles) && !oracles[chosen].judge(seen, result_out))
		chosen++;
	// This comes last because judging a walk reads the case too.
	if (seen->gap.found) {
		result_out->gap = seen->gap;
		result_out->fault = (struct uwf_fault){0};
		seen->detail = "it read memory that was not captured";
		conclude(result_out, UWF_VERDICT_INCOMPLETE, NULL, 0);
	}
	result_out->detail = (char *)seen->detail;
	result_out->walk_check = check_walk(seen, result_out->verdict);
	return uwf_verdict_is_failure(result_out->verdict) ? oracles[chosen].moment
							   : UWF_MOMENT_NONE;
}

enum uwf_failure_moment uwf_judge_copy(struct uwf_observation *seen, struct uwf_result *result_out)
{
	enum uwf_failure_moment moment = uwf_judge(seen, result_out);
	result_out->detail = result_out->detail ? uwf_alloc_string(result_out->detail) : NULL;
	result_out->subject = result_out->subject ? uwf_alloc_string(result_out->subject) : NULL;
	size_t size = result_out->frame_count * sizeof(*result_out->frames);
	result_out->frames = size ? uwf_alloc_copy(result_out->frames, size) : NULL;
	return moment;
}

struct uwf_result uwf_judge_ending(enum uwf_run_ending ending, const char *format, ...)
{
	struct uwf_observation seen = {.ending = ending};
	UWF_WITH_ARGS(format, uwf_observation_vdescribe(&seen, format, args));
	struct uwf_result result;
	uwf_judge_copy(&seen, &result);
	return result;
}
