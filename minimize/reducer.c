#include "minimize/reducer.h"

#include "corpus/digest.h"

#include <string.h>

// A failure that needs every word of a deep stack would take an attempt for each.
enum { CUTS_MAX = 2000, SLOW_CUTS_MAX = 16 };

void uwf_reducer_deinit(struct uwf_reducer *reducer)
{
	uwf_case_destroy(reducer->best);
	uwf_result_deinit(&reducer->result);
	uwf_error_destroy(reducer->err);
}

static bool has_same_details(const struct uwf_result *left, const struct uwf_result *right)
{
	if (left->verdict != right->verdict || left->frame_count != right->frame_count ||
	    left->fault.addr != right->fault.addr || left->gap.found != right->gap.found ||
	    left->gap.addr != right->gap.addr)
		return false;
	for (size_t i = 0; i < left->frame_count; i++)
		if (left->frames[i].pc != right->frames[i].pc)
			return false;
	return true;
}

/** All loops of a target share one signature, so only their frames tell them apart. */
static bool is_another_loop(const struct uwf_result *wanted, const struct uwf_result *result)
{
	UWF_EACH(frame, result->frames,
		 result->verdict == UWF_VERDICT_LOOP ? result->frame_count : 0)
		if (!UWF_FIND(old, wanted->frames, wanted->frame_count, old->pc == frame->pc))
			return true;
	return false;
}

/** The words about a fault in tables rest on the function's code, which must be kept for them. */
static bool is_another_cause(const struct uwf_cause *wanted, const struct uwf_cause *cause)
{
	if (!wanted->id || !cause->id)
		return false;
	return strcmp(wanted->id, cause->id) != 0 ||
	       (uwf_cause_is_in_program(wanted) && (strcmp(wanted->text, cause->text) != 0 ||
						    !wanted->directives != !cause->directives));
}

struct uwf_error *uwf_reducer_judge(struct uwf_reducer *reducer, struct uwf_case **kase,
				    enum uwf_rigor rigor, struct uwf_result *result_out)
{
	UWF_TRY(uwf_runner_judge(reducer->runner, kase, 1, rigor, result_out));
	const char *wanted = reducer->result.signature;
	return !wanted || uwf_result_has_signature(result_out, wanted)
		       ? uwf_runner_explain(reducer->runner, *kase, rigor, result_out)
		       : NULL;
}

bool uwf_reducer_accept(const struct uwf_reducer *reducer, const struct uwf_result *result)
{
	const char *wanted = reducer->result.signature;
	if (wanted && (!result->signature || strcmp(result->signature, wanted) != 0))
		return false;
	// One function may both abort and fault.
	if (result->fault.signal != reducer->result.fault.signal ||
	    is_another_loop(&reducer->result, result) ||
	    is_another_cause(&reducer->result.cause, &result->cause))
		return false;
	return !reducer->exact || has_same_details(&reducer->result, result);
}

bool uwf_reducer_try_noting_gap(struct uwf_reducer *reducer, struct uwf_case *candidate,
				struct uwf_gap *gap_out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *owned = candidate;
	UWF_AUTO(uwf_result_deinit) struct uwf_result result = {0};
	*gap_out = (struct uwf_gap){0};
	if (reducer->err || reducer->observer->interrupted())
		return false;
	reducer->observer->progress("attempts", ++reducer->count, 0);
	reducer->err = uwf_reducer_judge(reducer, &candidate, reducer->rigor, &result);
	*gap_out = result.gap.found ? result.gap : result.cause_gap;
	if (reducer->err || !uwf_reducer_accept(reducer, &result))
		return false;
	uwf_case_destroy(reducer->best);
	reducer->best = UWF_TAKE(owned);
	struct uwf_result old = reducer->result;
	reducer->result = result;
	result = old;
	return true;
}

bool uwf_reducer_try(struct uwf_reducer *reducer, struct uwf_case *candidate)
{
	struct uwf_gap gap;
	return uwf_reducer_try_noting_gap(reducer, candidate, &gap);
}

struct uwf_case *uwf_reducer_with_snapshot(const struct uwf_reducer *reducer,
					   struct uwf_snapshot *snapshot)
{
	uwf_snapshot_seal(snapshot);
	struct uwf_case *candidate = uwf_case_create(snapshot);
	candidate->edits = reducer->best->edits;
	uwf_snapshot_unref(snapshot);
	return candidate;
}

/** Breadth first, so that the large cuts are made before the attempts run out. */
void uwf_reducer_bisect(struct uwf_reducer *reducer, const struct uwf_range *ranges, size_t count,
			uwf_reducer_cutter *cut)
{
	UWF_AUTO(uwf_freep) struct uwf_range *queue = NULL;
	size_t queued = 0;
	for (size_t i = 0; i < count; i++)
		*UWF_APPEND(queue, queued) = ranges[i];
	size_t limit = reducer->exact		       ? SIZE_MAX
		       : uwf_reducer_are_slow(reducer) ? SLOW_CUTS_MAX
						       : CUTS_MAX;
	limit = reducer->cuts_max ? uwf_min(limit, reducer->cuts_max) : limit;
	for (size_t i = 0; i < queued && i < limit; i++) {
		if (reducer->err || reducer->observer->interrupted())
			return;
		struct uwf_range range = queue[i];
		uint64_t middle = (range.start + uwf_max(range.size / 2, UWF_WORD_SIZE)) &
				  ~(UWF_WORD_SIZE - 1);
		if (cut(reducer, range) || middle >= uwf_range_end(range))
			continue;
		*UWF_APPEND(queue, queued) = uwf_range_between(middle, uwf_range_end(range));
		*UWF_APPEND(queue, queued) = uwf_range_between(range.start, middle);
	}
}

void uwf_reducer_bisect_memory(struct uwf_reducer *reducer, const struct uwf_memory *memory,
			       uwf_reducer_cutter *cut)
{
	UWF_AUTO(uwf_freep) struct uwf_range *ranges = uwf_alloc(memory->count, sizeof(*ranges));
	for (size_t i = 0; i < memory->count; i++)
		ranges[i] = memory->regions[i].range;
	uwf_reducer_bisect(reducer, ranges, memory->count, cut);
}

bool uwf_reducer_are_slow(const struct uwf_reducer *reducer)
{
	return reducer->rigor == UWF_RIGOR_CONFIRMED || reducer->result.verdict == UWF_VERDICT_HANG;
}
